// Counts the words of N generated lines, slowly. walkthrough.md finds the cause.
#include <iostream>
#include <locale>
#include <map>
#include <sstream>
#include <string>

using Counts = std::map<std::string, int>;

[[gnu::noinline]] std::string makeLine(unsigned &seed) {
  static const char *const words[] = {"The", "shark", "swims", "in", "Deep", "water", "and", "never", "sleeps"};
  std::string line;
  for (int i = 0; i < 12; i++) {
    seed = seed * 1103515245 + 12345;
    line += words[(seed >> 16) % 9];
    line += ' ';
  }
  return line;
}

[[gnu::noinline]] std::string lowercase(std::string word) {
  for (char &letter : word) {
    const std::locale locale("C.UTF-8");
    letter = std::tolower(letter, locale);
  }
  return word;
}

[[gnu::noinline]] void countWords(const std::string &line, Counts &counts) {
  std::istringstream stream(line);
  for (std::string word; stream >> word;) {
    counts[lowercase(word)]++;
  }
}

int main(int argc, char **argv) {
  const int lines = argc > 1 ? std::stoi(argv[1]) : 200;
  Counts counts;
  unsigned seed = 1;
  for (int i = 0; i < lines; i++) {
    countWords(makeLine(seed), counts);
  }
  std::cout << counts.size() << " distinct words, " << counts["shark"] << " sharks\n";
}
