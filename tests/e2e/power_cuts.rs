//! Kept sessions whose server is killed at random moments, while it saves and while the disk is full.
#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use crate::support::{Background, Host, Outcome, eventually};

const SESSIONS: [&str; 2] = ["one", "two"];
/// Numbers its lines on from 1 in each run.
const COUNTER: &str = "n=0; while :; do n=$((n + 1)); printf 'line %d %060d\\n' $n 0; done";

/// A small disk for the state.
struct Disk<'a>(&'a Host);

impl<'a> Disk<'a> {
    fn mount(host: &'a Host) -> Self {
        host.shell("mkdir .local && mount -t tmpfs -o size=16m none .local").assert_ok();
        Self(host)
    }

    /// Leaves this many bytes free.
    fn fill(&self, room: u64) {
        let mut file = File::create(self.0.home.join(".local/ballast")).unwrap();
        while file.write_all(&[1; 64 * 1024]).is_ok() {}
        file.set_len(file.metadata().unwrap().len().saturating_sub(room)).unwrap();
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        Outcome::discard(self.0.program("umount").args(["--lazy", ".local"]));
    }
}

/// The numbers of the whole lines. The program may have been killed in the middle of one.
fn numbers(logs: &str) -> Vec<u64> {
    let whole = logs.lines().filter(|line| line.ends_with(&"0".repeat(60)));
    whole.map(|line| line.split(' ').nth(1).unwrap().parse().unwrap()).collect()
}

#[test]
#[ignore = "needs root"]
fn as_root_a_kept_session_always_loads_whole() {
    let cuts = std::env::var("HARNESS_TEST_CUTS").map_or(6, |it| it.parse().unwrap());
    let host = Host::new();
    let disk = Disk::mount(&host);
    let mut seed = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |limit: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) % limit
    };
    for name in SESSIONS {
        host.start(&["--keep", "--name", name, "sh", "-c", COUNTER]);
    }
    let mut ends = HashMap::new();
    for cut in 0..cuts {
        host.ok(&["start", "--all"]);
        // What has been seen before a `keep` is stored after it.
        let floors = SESSIONS.map(|name| {
            host.wait_for_text(name, "^line");
            // The run before may still have the last word, and this one counts from 1 again.
            let mut seen = None;
            eventually("a line of this run", || {
                seen = numbers(&host.ok(&["logs", "-n", "3", name])).pop();
                seen.is_some() && seen.as_ref() != ends.get(name)
            });
            assert_eq!(host.run(&["keep", name]).stderr, "");
            seen.unwrap()
        });
        let mut hurry = host.program("sh");
        hurry.args(["-c", "while harness --no-autostart keep one && harness --no-autostart keep two; do :; done >/dev/null 2>&1"]);
        let mut hurry = Background::start(hurry);
        if cut % 3 == 1 {
            disk.fill(below(200_000));
            eventually("a save to fail", || !host.info("one")["problem"].is_null());
        }
        // This is the random moment, and no wait.
        std::thread::sleep(Duration::from_micros(below(40_000)));
        host.cut_power();
        hurry.exit_code();

        for (name, floor) in SESSIONS.into_iter().zip(floors) {
            let outcome = host.run(&["logs", "--lines", "all", name]);
            assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "cut {cut}");
            let numbers = numbers(&outcome.stdout);
            let gap = numbers.windows(2).find(|pair| pair[1] != pair[0] + 1 && pair[1] != 1);
            assert_eq!(gap, None, "cut {cut}");
            assert!(numbers.last() >= Some(&floor), "cut {cut}: {:?} < {floor}", numbers.last());
            assert!(numbers.len() as u64 >= floor.min(9000), "cut {cut}: {}", numbers.len());
            ends.insert(name, numbers[numbers.len() - 1]);
        }
        _ = fs::remove_file(host.home.join(".local/ballast"));
    }
}
