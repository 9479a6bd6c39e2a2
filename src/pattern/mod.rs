//! The regexes that users give to `wait --for` and to the pager's search.
//!
//! The engine is the `regex` crate's, in a dialect that scripts rely on: `\w`, `\d`, `\s`, `\b` and
//! `(?i)` know only ASCII, while `.` and classes match whole characters. No option of the engine
//! gives that mix, so the syntax tree is rewritten to say it outright.

mod scan;

use regex_syntax::ast::{self, Ast, ClassAsciiKind, ClassSet, ClassSetItem, Flag, FlagsItemKind};
use regex_syntax::hir::{self, Hir, HirKind};
use scan::Automata;
pub use scan::{Scan, Step};

use crate::error::{Error, Result};
use crate::limits::{COMPILED_REGEX_BYTES, REGEX_BYTES, REGEX_STEPS};

const SMALL_BYTES: usize = 64 * 1024;
const TOO_BIG: &str = "compiled regex exceeded size limit";
const NO_UNICODE_CLASSES: &str = "Unicode character classes are not supported";

#[derive(Debug)]
pub struct Pattern(Automata);

impl Pattern {
    /// Fails with a usage error if the text is no regex, or is over a limit.
    pub fn new(source: &str) -> Result<Self> {
        Self::within(source, COMPILED_REGEX_BYTES)
    }

    /// Takes about a millisecond at most, where `new` can take thirty. `None` if that is too little.
    pub fn if_small(source: &str) -> Option<Self> {
        Self::within(source, SMALL_BYTES).ok()
    }

    fn within(source: &str, most_bytes: usize) -> Result<Self> {
        let hir = parse(source)?;
        Automata::new(&hir, steps(&hir), most_bytes).map(Self).ok_or_else(|| bad(TOO_BIG))
    }

    /// About what `new` took, in the units of `next_match`.
    pub fn compile_work(&self) -> usize {
        self.0.work()
    }

    /// Looks for the next match in UTF-8 text, for as long as some work is `left`.
    pub fn next_match(&mut self, scan: &mut Scan, text: &[u8], left: &mut usize) -> Step {
        self.0.next(scan, text, left)
    }
}

/// Finds every fault but the size once compiled, for a small part of the work of `Pattern::new`.
pub fn check(source: &str) -> Result<()> {
    parse(source).map(drop)
}

fn parse(source: &str) -> Result<Hir> {
    if source.len() > REGEX_BYTES {
        return Err(bad(format!("it is longer than {REGEX_BYTES} bytes")).next("shorten it"));
    }
    // An error's kind is one line; the error itself draws the pattern over several.
    let mut ast = ast::parse::Parser::new().parse(source).map_err(|error| bad(error.kind()))?;
    rewrite(&mut ast, &mut false)?;
    let translated = hir::translate::Translator::new().translate(source, &ast);
    let hir = translated.map_err(|error| bad(error.kind()))?;
    if steps(&hir) > REGEX_STEPS { Err(bad(TOO_BIG)) } else { Ok(hir) }
}

/// A pattern that matches exactly this text.
pub fn escape(text: &str) -> String {
    regex_syntax::escape(text)
}

fn bad(why: impl std::fmt::Display) -> Error {
    Error::usage(format!("bad regex: {why}"))
        .next("put a backslash before any of \\.+*?()|[]{}^$ that is text")
}

/// The pattern's length with its repeats written out. At worst a search does this much work for
/// each character of text.
fn steps(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().count(),
        HirKind::Capture(capture) => steps(&capture.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(steps).fold(0, usize::saturating_add)
        }
        HirKind::Repetition(repeat) => {
            let copies = repeat.max.unwrap_or(repeat.min).max(1);
            let optional = copies - repeat.min;
            steps(&repeat.sub).saturating_mul(copies as usize).saturating_add(optional as usize)
        }
    }
}

/// Puts the dialect in terms that need no Unicode tables. `any_case` is whether `(?i)` is on; as
/// the flag does, a change to it lasts until the end of the enclosing group.
fn rewrite(ast: &mut Ast, any_case: &mut bool) -> Result<()> {
    let span = *ast.span();
    match ast {
        Ast::Empty(_) | Ast::Dot(_) => {}
        Ast::Flags(set) => take_flags(&mut set.flags, any_case),
        Ast::Literal(literal) => {
            if *any_case && literal.c.is_ascii_alphabetic() {
                *ast = class_of(ClassSetItem::Literal((**literal).clone()), true)?;
            }
        }
        Ast::ClassPerl(class) => *ast = class_of(ClassSetItem::Perl((**class).clone()), false)?,
        Ast::ClassUnicode(_) => return Err(bad(NO_UNICODE_CLASSES)),
        Ast::ClassBracketed(class) => match &mut class.kind {
            ClassSet::Item(item) => rewrite_item(item, *any_case)?,
            ClassSet::BinaryOp(_) => return Err(bad("&&, -- and ~~ in a class are not supported")),
        },
        // `\b` becomes `(?-u:\b)`.
        Ast::Assertion(assertion) => {
            let kinds = [FlagsItemKind::Negation, FlagsItemKind::Flag(Flag::Unicode)];
            let items = kinds.map(|kind| ast::FlagsItem { span, kind }).into();
            let kind = ast::GroupKind::NonCapturing(ast::Flags { span, items });
            let inner = Box::new(Ast::assertion((**assertion).clone()));
            *ast = Ast::group(ast::Group { span, kind, ast: inner });
        }
        Ast::Repetition(repeat) => rewrite(&mut repeat.ast, any_case)?,
        Ast::Group(group) => {
            let mut inside = *any_case;
            if let ast::GroupKind::NonCapturing(flags) = &mut group.kind {
                take_flags(flags, &mut inside);
            }
            rewrite(&mut group.ast, &mut inside)?;
        }
        Ast::Alternation(choice) => rewrite_all(&mut choice.asts, any_case)?,
        Ast::Concat(sequence) => rewrite_all(&mut sequence.asts, any_case)?,
    }
    Ok(())
}

fn rewrite_all(parts: &mut [Ast], any_case: &mut bool) -> Result<()> {
    parts.iter_mut().try_for_each(|part| rewrite(part, any_case))
}

/// Hides two flags from the engine: `i`, which `rewrite` carries out, and `u`, which means nothing.
fn take_flags(flags: &mut ast::Flags, any_case: &mut bool) {
    *any_case = flags.flag_state(Flag::CaseInsensitive).unwrap_or(*any_case);
    flags.items.retain(|item| {
        !matches!(item.kind, FlagsItemKind::Flag(Flag::CaseInsensitive | Flag::Unicode))
    });
}

/// The item alone in brackets, rewritten.
fn class_of(mut item: ClassSetItem, any_case: bool) -> Result<Ast> {
    rewrite_item(&mut item, any_case)?;
    let span = *item.span();
    let kind = ClassSet::Item(item);
    Ok(Ast::class_bracketed(ast::ClassBracketed { span, negated: false, kind }))
}

fn rewrite_item(item: &mut ClassSetItem, any_case: bool) -> Result<()> {
    let span = *item.span();
    let named = |kind, negated| ClassSetItem::Ascii(ast::ClassAscii { span, kind, negated });
    let mut added = Vec::new();
    match item {
        ClassSetItem::Unicode(_) => return Err(bad(NO_UNICODE_CLASSES)),
        ClassSetItem::Bracketed(_) => {
            return Err(bad("nested character classes are not supported"));
        }
        ClassSetItem::Union(union) => {
            union.items.iter_mut().try_for_each(|item| rewrite_item(item, any_case))?;
        }
        ClassSetItem::Perl(class) => {
            let kind = match class.kind {
                ast::ClassPerlKind::Digit => ClassAsciiKind::Digit,
                ast::ClassPerlKind::Space => ClassAsciiKind::Space,
                ast::ClassPerlKind::Word => ClassAsciiKind::Word,
            };
            *item = named(kind, class.negated);
        }
        ClassSetItem::Literal(literal) if any_case => added = other_cases(literal, literal),
        ClassSetItem::Range(range) if any_case => added = other_cases(&range.start, &range.end),
        ClassSetItem::Ascii(ast::ClassAscii {
            kind: ClassAsciiKind::Lower | ClassAsciiKind::Upper,
            ..
        }) if any_case => added.push(named(ClassAsciiKind::Alpha, false)),
        _ => {}
    }
    if !added.is_empty() {
        added.push(item.clone());
        *item = ClassSetItem::Union(ast::ClassSetUnion { span, items: added });
    }
    Ok(())
}

/// The other case of each ASCII letter in a range.
fn other_cases(first: &ast::Literal, last: &ast::Literal) -> Vec<ClassSetItem> {
    let letters = (first.c..=last.c.min('z')).filter(char::is_ascii_alphabetic);
    let other = |c: char| match c.is_ascii_lowercase() {
        true => c.to_ascii_uppercase(),
        false => c.to_ascii_lowercase(),
    };
    letters.map(|c| ClassSetItem::Literal(ast::Literal { c: other(c), ..first.clone() })).collect()
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// Every match, found with this much work at a time.
    fn matches(pattern: &mut Pattern, text: &str, work: usize) -> Vec<Range<usize>> {
        let (mut scan, mut all) = (Scan::default(), Vec::new());
        loop {
            match pattern.next_match(&mut scan, text.as_bytes(), &mut work.clone()) {
                Step::Found(found) => all.push(found),
                Step::Paused => {}
                Step::Done => return all,
            }
        }
    }

    /// regex-lite defines the dialect: release 0.1.0 used it, with this limit.
    fn reference(source: &str) -> Option<regex_lite::Regex> {
        regex_lite::RegexBuilder::new(source).size_limit(64 * 1024).build().ok()
    }

    struct Dice(u64);

    impl Dice {
        fn roll(&mut self, sides: usize) -> usize {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (self.0 >> 33) as usize % sides
        }

        /// Up to `most` of the pieces, which are parted by spaces. `_` is a space.
        fn string(&mut self, pieces: &str, most: usize) -> String {
            let pieces: Vec<&str> = pieces.split_whitespace().collect();
            let count = self.roll(most + 1);
            (0..count).map(|_| pieces[self.roll(pieces.len())].replace('_', " ")).collect()
        }
    }

    #[test]
    fn patterns_mean_what_they_do_to_regex_lite() {
        let syntax = r"a a b ab K k s é É 1 ٣ 日 _ - # . . ^ $ \w \W \d \D \s \S \b \B \< \> \A \z
            \b{start-half} \x41 \xe9 \. \pL \1 * + ? *? +? ?? {2} {1,2} {0,} {0} { } | | ( ) ( ) [ ]
            (?: (?i: (?-i: (?P<n> (?i) (?i) (?-i) (?-u) (?s) (?m) (?U) (?x) (a|ab) (\w+) (?:b|)
            [a-k] [^a-k] [K-S] [^k] [é-日] [\w-] [^\W1] [\D\s] [[:upper:]] [^[:lower:]] [[:^alpha:]]
            [[:^upper:]] [[a]] [a&&b]";
        // Unicode would fold the Kelvin sign to k and the long s to s.
        let letters = "a a b ab A B k K \u{212a} s S ſ é É 1 ٣ 日 _ _ - . ] \u{200b} 🙂";
        let seeds = std::env::var("HARNESS_TEST_SEEDS").map_or(5000, |n| n.parse().unwrap());
        let mut compared = 0;
        for seed in 0..seeds {
            let mut dice = Dice(seed);
            let source = dice.string(syntax, 7);
            let (mut ours, theirs) = match (Pattern::new(&source), reference(&source)) {
                (Ok(ours), Some(theirs)) => (ours, theirs),
                (Err(error), None) => {
                    assert_eq!(error.message.lines().count(), 1, "{source}");
                    continue;
                }
                // A repeat straight after a flag, as in `a(?i)*`, is no longer taken.
                (Err(error), Some(_)) if error.message.contains("missing expression") => continue,
                (ours, theirs) => panic!("{source}: {ours:?} against {theirs:?}"),
            };
            for _ in 0..12 {
                let gap = ["-", "_", "\u{a0}", "\n"][dice.roll(4)];
                let most = [8, 8, 60][dice.roll(3)];
                let text = dice.string(letters, most).replace('-', gap);
                let wanted: Vec<_> = theirs.find_iter(&text).map(|found| found.range()).collect();
                for work in [1, usize::MAX] {
                    assert_eq!(matches(&mut ours, &text, work), wanted, "{source} in {text:?}");
                }
            }
            compared += 1;
        }
        assert!(compared > seeds / 4, "only {compared} patterns were valid");
    }

    #[test]
    fn the_largest_repeats_that_regex_lite_took_still_fit() {
        let wide = r"[\x{81}-\x{7fe}\x{801}-\x{fffe}\x{10001}-\x{10fffe}]";
        for part in ["a", "日", ".", r"\w", r"\W", r"\S", r"\b", "(?i:k)", "[^é日]", "(a|bc)", wide]
        {
            for least in ["", "0,"] {
                let source = |count: &usize| format!("{part}{{{least}{count}}}");
                let counts: Vec<usize> = (1..4096).collect();
                let most = counts.partition_point(|count| reference(&source(count)).is_some());
                assert!(most >= 100, "{part}");
                assert!(Pattern::new(&source(&most)).is_ok(), "{}", source(&most));
            }
        }
    }

    #[test]
    fn a_pattern_that_would_be_slow_is_refused() {
        for source in ["a{2049}", "(a{999}){999}", "((a{4000000000}){4000000000}){4000000000}"] {
            assert_eq!(Pattern::new(source).unwrap_err().message, format!("bad regex: {TOO_BIG}"));
        }
        assert!(Pattern::new(&"a".repeat(REGEX_BYTES + 1)).is_err());
        assert!(Pattern::new(&format!("{}{}", "(".repeat(500), ")".repeat(500))).is_err());
    }

    #[test]
    fn a_boundary_inside_a_character_hides_no_match() {
        assert_eq!(matches(&mut Pattern::new(r"\B|É").unwrap(), "SÉK", 100).first(), Some(&(1..3)));
    }

    #[test]
    fn escaped_text_matches_itself() {
        let text: String = (' '..='~').chain(['é']).collect();
        let mut pattern = Pattern::new(&escape(&text)).unwrap();
        assert_eq!(matches(&mut pattern, &text, 100).first(), Some(&(0..text.len())));
    }
}
