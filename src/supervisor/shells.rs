//! Which commands are a shell that waits for its user, and so are harmless to start unasked.

use crate::config::bytes::Bytes;

/// Any shell will do here. `sys/foreground.rs` lists only those whose jobs can be told from them.
const SHELLS: [&str; 17] = [
    "sh", "ash", "bash", "csh", "dash", "elvish", "fish", "hush", "ksh", "mksh", "nu", "oksh",
    "pwsh", "tcsh", "xonsh", "yash", "zsh",
];
/// The options whose value is the next word.
const VALUED: [&str; 6] = ["-o", "+o", "-O", "+O", "--rcfile", "--init-file"];
const LONG: [&str; 9] = [
    "--interactive",
    "--login",
    "--no-config",
    "--no-rcs",
    "--noediting",
    "--noprofile",
    "--norc",
    "--posix",
    "--private",
];
/// The short ones that run no command in any of those shells.
const SHORT: &str = "BEHNPbdfhilmpsuvx";

/// One with a script, with `-c`, or with an option that we do not know, is not.
pub fn is_shell(argv: &[Bytes]) -> bool {
    let words: Vec<_> = argv.iter().map(Bytes::text).collect();
    let mut words = words.iter().map(|word| &**word);
    let name = |word: &'_ str| word.rsplit('/').next().unwrap_or_default().to_owned();
    let is_lead = |word: &str| matches!(&*name(word), "env" | "busybox") || word.contains('=');
    if !words.find(|word| !is_lead(word)).is_some_and(|word| SHELLS.contains(&&*name(word))) {
        return false;
    }
    while let Some(word) = words.next() {
        let is_short = |letters: &str| letters.chars().all(|it| SHORT.contains(it));
        let is_harmless = LONG.contains(&word)
            || word.strip_prefix(['-', '+']).is_some_and(is_short)
            || VALUED.contains(&word) && words.next().is_some();
        if !is_harmless {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shell_with_nothing_to_run_counts() {
        let reads = |line: &str| is_shell(&line.split(' ').map(Bytes::of).collect::<Vec<_>>());
        for line in ["sh", "/bin/bash -il", "bash --rcfile x -o vi", "env TERM=vt100 zsh -f"] {
            assert!(reads(line), "{line}");
        }
        for line in ["sh x", "bash -lc x", "fish -C x", "fish --command=x", "env rm sh", "ssh"] {
            assert!(!reads(line), "{line}");
        }
    }
}
