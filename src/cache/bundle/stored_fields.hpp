// The names under which a bundle stores the fields of a request. They are part of its format, and never change.
#pragma once

#include "model/request_fields.hpp"

namespace kbuild {

std::map<std::string, std::string> stored_fields(const RequestFields& fields);
RequestFields fields_from(const std::map<std::string, std::string>& stored);

} // namespace kbuild
