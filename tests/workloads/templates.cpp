// Never run: deep inlining, namespaces, lambdas, local classes, and code for the linker to discard.
#include <algorithm>
#include <map>

namespace shop
{
template <typename Key> struct Stock {
    std::map<Key, int> counts;

    __attribute__((noinline)) int operator<<(Key key)
    {
        return ++counts[key];
    }
};

int never_called(long *values, int count)
{
    std::sort(values, values + count);
    return count;
}
} // namespace shop

int main(int argc, char **argv)
{
    struct Local {
        __attribute__((noinline)) static int weigh(const char *word)
        {
            return std::max(word[0], word[1]);
        }
    };
    shop::Stock<int> stock;

    std::sort(argv, argv + argc, [](const char *left, const char *right) {
        return Local::weigh(left) < Local::weigh(right);
    });
    return stock << argc;
}
