// Two threads fight over a lock in a lambda, which the compiler inlines into std::thread's code.
#include <chrono>
#include <mutex>
#include <thread>

namespace store
{
std::mutex lock;
}

int main()
{
    auto update = [] {
        std::lock_guard<std::mutex> held(store::lock);

        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    };
    std::thread first(update), second(update);

    first.join();
    second.join();
}
