-- A little of much: formatting, patterns, sorting, errors, the compiler and coroutines.
local texts = {}
for i = 1, 6000 do
    local text = string.format("%d %s %g", i, ("x"):rep(i % 9), i / 7)
    texts[i] = text:gsub("%d+", function(digits) return digits + 1 end)
end
table.sort(texts)
for _ = 1, 300 do
    pcall(error, "x")
    load("local a, b = 1, 2 for i = 1, 3 do a = a + b * i end return a")()
    coroutine.wrap(function() coroutine.yield(1) end)()
end
