// Input for the benchmarks' compiler: templates that give it deep stacks and many hot functions.
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

template <typename Char> class LogIndex
{
  public:
    using Text = std::basic_string<Char>;
    using Field = std::variant<long, double, Text>;

    explicit LogIndex(const Text &pattern) : pattern(pattern, std::regex::extended)
    {
    }

    void add(const Text &line)
    {
        using Matches = std::regex_iterator<typename Text::const_iterator>;

        for (Matches match(line.begin(), line.end(), pattern); match != Matches(); ++match)
            fields[match->str(1)].push_back(parse(match->str(2)));
    }

    Text summary(const Text &layout) const
    {
        std::multimap<size_t, Text, std::greater<>> by_count;
        std::basic_ostringstream<Char> out;

        for (auto [key, values] : fields) {
            std::stable_sort(values.begin(), values.end());
            by_count.emplace(values.size(), std::regex_replace(key, pattern, layout));
            std::visit([&](const auto &median) { out << median; }, values[values.size() / 2]);
        }
        for (const auto &[count, key] : by_count)
            out << key << count;
        return out.str();
    }

  private:
    static Field parse(const Text &text)
    {
        std::basic_istringstream<Char> in(text);
        double number;

        if (!(in >> number))
            return text;
        return number == long(number) ? Field(long(number)) : Field(number);
    }

    std::basic_regex<Char> pattern;
    std::unordered_map<Text, std::vector<Field>> fields;
};

// With a second kind of character, the compile takes about ten seconds.
template LogIndex<wchar_t>::LogIndex(const std::wstring &);

int main()
{
    LogIndex<char> index("([a-z]+)=([^ ]+)");

    for (std::string line; std::getline(std::cin, line);)
        index.add(line);
    std::cout << index.summary("$1") << '\n';
}
