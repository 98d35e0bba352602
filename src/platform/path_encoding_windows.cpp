// Before GCC 12.3, a std::filesystem::path takes each byte of a narrow string for a character, though it gives UTF-8
// back. With such a GCC the linker sends that conversion here, so that paths take UTF-8 as they do with later ones.
#include <codecvt>

extern "C" std::codecvt_base::result
__wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_(const void* /*facet*/, std::mbstate_t& state, const char* from,
                                                       const char* from_end, const char*& from_next, wchar_t* to,
                                                       wchar_t* to_end, wchar_t*& to_next) {
    return std::codecvt_utf8_utf16<wchar_t>().in(state, from, from_end, from_next, to, to_end, to_next);
}
