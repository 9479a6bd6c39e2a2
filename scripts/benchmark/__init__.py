"""Compares harness with a bare PTY, tmux and screen (Linux; needs a C compiler).

Each trial gives one tool a fresh private home and socket, a 200x50 UTF-8 terminal and 10,000
lines of history. Tools take turns within each round and a cell is the median over the rounds:
compare the columns of one run, not figures from different runs. `bare` is the program directly
on a PTY, and the scale rows are for harness alone. MB is 10^6 bytes. Memory is PSS, which
shrinks while the same binary is running elsewhere; "heap+stack" does not. The memory and CPU of
harness's server are those of its keeper and its loop together.

`--only stalls` runs just the last section: the worst echo in one harness while another is under
a load, beside the same with no load. `--loads` chooses among them, and `--quick` makes the
largest a tenth of their size. harness-performance(7) describes each.

"~" marks a cell whose rounds spread over more than half its median, "n/a" what does not apply,
and "fail" or "timeout" a cell in which any round did so. The exit status is 1 if that happened
to harness. `scripts/bench --emulator` times the emulator alone.
"""
