#include "cli/render.hpp"

#include "cli/terminal.hpp"

#include <array>
#include <cstdio>

namespace kbuild::cli {

std::string aligned(const Table& table) {
    constexpr std::size_t gap = 2;
    std::vector<std::size_t> widths;
    for (const auto& row : table) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t column = 0; column + 1 < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text;
    for (const auto& row : table) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            text += row[column];
            if (column + 1 < row.size()) {
                text.append(widths[column] + gap - row[column].size(), ' ');
            }
        }
        text.erase(text.find_last_not_of(' ') + 1).append("\n");
    }
    return text;
}

std::string or_else(const std::string& text, const char* otherwise) { return text.empty() ? otherwise : text; }

std::string or_dash(const std::string& cell) { return or_else(cell, "-"); }

std::string headline(const std::string& text) {
    // The space makes sure that there is a line.
    return lines_of(text + " ").front();
}

std::string rounded(double value, int digits) {
    std::array<char, 32> text{};
    if (value >= 999.5 && value < 1e6) {
        std::snprintf(text.data(), text.size(), "%.0f", value); // %g would write an exponent.
    } else {
        std::snprintf(text.data(), text.size(), "%.*g", digits, value);
    }
    return text.data();
}

std::string duration(double seconds) {
    if (seconds >= 1) {
        return rounded(seconds, 3) + " s";
    }
    if (seconds >= 1e-3) {
        return rounded(seconds * 1e3, 3) + " ms";
    }
    return rounded(seconds * 1e6, 3) + " us";
}

std::string size_text(std::uint64_t bytes) {
    const auto value = static_cast<double>(bytes);
    if (value >= 1e9) {
        return rounded(value / 1e9, 3) + " GB";
    }
    if (value >= 1e6) {
        return rounded(value / 1e6, 3) + " MB";
    }
    return rounded(value / 1e3, 3) + " KB";
}

const char* name_of(Status status) {
    switch (status) {
    case Status::passed:
        return "passed";
    case Status::skipped:
        return "skipped";
    case Status::compiled:
        return "compiled";
    case Status::failed:
        break;
    }
    return "failed";
}

const char* name_of(Finding::State state) {
    if (state == Finding::State::works) {
        return "ok";
    }
    if (state == Finding::State::failed) {
        return "failed";
    }
    return "absent";
}

} // namespace kbuild::cli
