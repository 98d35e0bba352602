#pragma once

constexpr int factor = 6;
