// With a new gcc, streams alone need a newer libstdc++ than an older system has.
#include <iostream>
#include <sstream>

extern "C" int digits(int number) { return static_cast<int>((std::ostringstream() << number).str().size()); }
