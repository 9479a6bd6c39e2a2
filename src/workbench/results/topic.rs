//! Which results are about the same thing as a hint, going by the words of their keys.

use super::saved::Saved;
use crate::text::has_word;

const FILLER: &str = "a about all an and are as at be by did do does for from had has have how i \
    in is it its many me much my of on or our per s that the their there this to was we were what \
    when which who why with";

/// The newest `count` of `all` (which is newest first) that resemble the hint. With no hint, any do.
pub fn recent<'a>(all: &'a [Saved], hint: &str, count: usize) -> Vec<&'a Saved> {
    let wanted = stems(hint);
    let shared = |saved: &Saved| {
        let is_wanted = |stem: &&String| wanted.iter().any(|other| alike(stem, other));
        stems(&saved.key).iter().filter(is_wanted).count()
    };
    let usable = all.iter().filter(|saved| saved.is_ground());
    // One word in common must not crowd out an older result that has many.
    let enough = usable.clone().map(shared).max().unwrap_or(0).div_ceil(2).max(1);
    usable.filter(|saved| hint.trim().is_empty() || shared(saved) >= enough).take(count).collect()
}

fn stems(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_small = false;
    for c in text.chars() {
        if after_small && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        after_small = c.is_lowercase();
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_filler = |word: &&str| has_word(FILLER, word);
    let all_filler = words.clone().all(|word| is_filler(&word));
    words.filter(|word| all_filler || !is_filler(word)).map(stem).collect()
}

/// Crude, but the same for the forms of one English word: `passes`, `passed` and `passing`.
fn stem(word: &str) -> String {
    let endings = ["ations", "ation", "ings", "ing", "ies", "ied", "ed", "es", "e", "s", "y"];
    let without = |ending: &&str| word.strip_suffix(ending).filter(|stem| stem.len() >= 3);
    let mut stem = endings.iter().find_map(without).unwrap_or(word).to_owned();
    if let [.., before, last] = stem.as_bytes()
        && before == last
        && last.is_ascii_alphabetic()
    {
        stem.pop();
    }
    stem
}

fn alike(one: &str, other: &str) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    // Chinese and Japanese put no spaces between words.
    if short.chars().all(|c| c >= '\u{2e80}') {
        return long.contains(short);
    }
    let is_short_ending = |rest: &str| rest.len() <= 4 && rest.chars().all(char::is_alphabetic);
    short == long || short.len() >= 4 && long.strip_prefix(short).is_some_and(is_short_ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resembles(key: &str, hint: &str) -> bool {
        let saved = Saved { key: key.into(), value: String::new(), run: None, unix_us: 0 };
        !recent(&[saved], hint, 1).is_empty()
    }

    #[test]
    fn case_order_and_endings_do_not_matter() {
        for (key, hint) in [
            ("PASS", "what passed"),
            ("passes", "passing"),
            ("runCount", "running"),
            ("p95_latency", "Latencies?"),
            ("failures", "failed"),
            ("score", "scoring"),
            ("ÜBERSICHT", "übersicht"),
            ("成功率", "先週の成功率は"),
        ] {
            assert!(resembles(key, hint), "{key} and {hint}");
        }
        for (key, hint) in [("size of the disk", "age of the cat"), ("2024", "20245"), ("a", "?")] {
            assert!(!resembles(key, hint), "{key} and {hint}");
        }
    }
}
