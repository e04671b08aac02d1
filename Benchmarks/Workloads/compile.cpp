// A translation unit that keeps an optimising compiler busy for some seconds.
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
#include <string>
#include <vector>

template <typename Text>
std::map<Text, int> countMatches(const Text &text, const Text &pattern) {
  using Iterator = std::regex_iterator<typename Text::const_iterator>;
  const std::basic_regex<typename Text::value_type> expression(pattern);
  std::map<Text, int> counts;
  for (Iterator match(text.begin(), text.end(), expression), end; match != end; ++match) counts[match->str()]++;
  counts[std::regex_replace(text, expression, pattern)]++;
  return counts;
}

int main(int count, char **arguments) {
  const std::string text = count > 1 ? arguments[1] : "one two three";
  std::vector<std::pair<std::string, int>> rows;
  for (const auto &row : countMatches<std::string>(text, "[a-z]+")) rows.push_back(row);
  std::sort(rows.begin(), rows.end(), [](const auto &left, const auto &right) { return left.second > right.second; });
  std::cout << rows.size() + countMatches<std::wstring>(std::wstring(text.begin(), text.end()), L"\\w+").size() << '\n';
}
