// One unit of a large program: some megabytes of DWARF, with much inlining.
#include <map>
#include <regex>
#include <string>

extern "C" int unit(int rounds) {
  std::map<std::string, int> counts;
  for (int round = 0; round < rounds; round++) {
    const std::string text = "one two three " + std::to_string(round);
    const std::regex word("[a-z]+|[0-9]{2,}");
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match) counts[match->str()]++;
  }
  return static_cast<int>(counts.size());
}
