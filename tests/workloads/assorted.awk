# Recursion, strings and arrays, all through the interpreter's dispatch loop.
function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
}

BEGIN {
    for (i = 0; i < 1000000; i++) {
        seen[i % 1000]++
        total += length(i "x") * sin(i) + (i ~ /12.3/)
    }
    print total, fibonacci(30)
}
