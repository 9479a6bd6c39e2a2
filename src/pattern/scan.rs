//! Looking for matches in steps, since one line can take a slow pattern a second.
//!
//! A lazy DFA finds where a match ends, and one for the reversed pattern finds where it starts. A
//! byte costs a lookup, unless the DFA has to work out a new state, and work is counted to match.
//! A unit of it is about a nanosecond.

use std::ops::Range;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::Hir;
use regex_syntax::hir::literal::Extractor;

use crate::limits::REGEX_CACHE_BYTES;

const START_WORK: usize = 30;
const BYTE_WORK: usize = 3;
/// In a shorter text, the DFA is done before a search for literals has got going.
const PREFILTER_BYTES: usize = 32;
/// A search for more literals than this, as `(?i)` makes, is slower than the DFA.
const PREFILTER_LITERALS: usize = 8;
const NEVER_FAILS: &str = "a DFA with no quit bytes and no limit on clearing its cache";

/// A place among the matches in one text. While it is paused, its pattern must scan nothing else.
#[derive(Default)]
pub struct Scan {
    from: usize,
    last_end: Option<usize>,
    forward: Option<Walk>,
    /// With the end of the match.
    backward: Option<(Walk, usize)>,
}

impl Scan {
    /// Passes over the matches that start before this byte.
    pub fn starting_at(from: usize) -> Self {
        Self { from, ..Self::default() }
    }
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Matches come in order, and do not overlap.
    Found(Range<usize>),
    Done,
    /// The work ran out. Go on with the same text.
    Paused,
}

struct Walk {
    at: usize,
    state: LazyStateID,
    found: Option<usize>,
}

#[derive(Debug)]
struct Automaton {
    dfa: DFA,
    cache: Cache,
    /// What it may take to work out one state.
    state_work: usize,
}

#[derive(Debug)]
pub struct Automata {
    forward: Automaton,
    backward: Automaton,
    /// Skips to the literals with which every match starts.
    prefilter: Option<Prefilter>,
}

fn spend(left: &mut usize, work: usize) {
    *left = left.saturating_sub(work);
}

impl Automaton {
    fn new(hir: &Hir, steps: usize, most_bytes: usize, is_reversed: bool) -> Option<Self> {
        let config = thompson::Config::new()
            .reverse(is_reversed)
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(most_bytes));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(hir).ok()?;
        let state_work = 300 + (30 * steps).max(4 * nfa.states().len());
        let config = DFA::config()
            .match_kind(if is_reversed { MatchKind::All } else { MatchKind::LeftmostFirst })
            .cache_capacity(REGEX_CACHE_BYTES)
            .skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Self { cache: dfa.create_cache(), dfa, state_work })
    }

    /// `behind` is the byte that the walk has its back to.
    fn start(&mut self, at: usize, behind: Option<u8>, anchored: Anchored) -> Walk {
        let config = start::Config::new().anchored(anchored).look_behind(behind);
        let state = self.dfa.start_state(&mut self.cache, &config).expect(NEVER_FAILS);
        Walk { at, state, found: None }
    }

    /// Walks to `goal`, or until no match can follow. Returns false if the work ran out first.
    fn walk<const BACK: bool>(
        &mut self,
        walk: &mut Walk,
        text: &[u8],
        goal: usize,
        left: &mut usize,
    ) -> bool {
        let Self { dfa, cache, state_work } = self;
        while *left > 0 {
            let most = walk.at.abs_diff(goal).min(*left / BYTE_WORK);
            let (mut state, mut known) = (walk.state, 0);
            while known < most && !state.is_tagged() {
                let byte = text[if BACK { walk.at - known - 1 } else { walk.at + known }];
                let next = dfa.next_state_untagged(cache, state, byte);
                if next.is_tagged() {
                    break;
                }
                state = next;
                known += 1;
            }
            walk.at = if BACK { walk.at - known } else { walk.at + known };

            // A match shows one byte late, so the byte beyond the goal is taken too.
            let index = if BACK { walk.at.checked_sub(1) } else { Some(walk.at) };
            let (next, work) = match index.and_then(|index| text.get(index)) {
                Some(&byte) => (dfa.next_state(cache, state, byte), *state_work),
                // This is worked out once for each state, and the state has been paid for.
                None => (dfa.next_eoi_state(cache, state), START_WORK),
            };
            walk.state = next.expect(NEVER_FAILS);
            spend(left, known * BYTE_WORK + work);
            if walk.state.is_match() {
                walk.found = Some(walk.at);
            }
            if walk.at == goal || walk.state.is_dead() {
                return true;
            }
            walk.at = if BACK { walk.at - 1 } else { walk.at + 1 };
        }
        false
    }
}

impl Automata {
    /// `None` if either would take more than `most_bytes`.
    pub fn new(hir: &Hir, steps: usize, most_bytes: usize) -> Option<Self> {
        let starts = Extractor::new().extract(hir);
        let starts = starts.literals().filter(|starts| starts.len() <= PREFILTER_LITERALS);
        let prefilter = starts.and_then(|starts| Prefilter::new(MatchKind::LeftmostFirst, starts));
        Some(Self {
            forward: Automaton::new(hir, steps, most_bytes, false)?,
            backward: Automaton::new(hir, steps, most_bytes, true)?,
            prefilter: prefilter.filter(Prefilter::is_fast),
        })
    }

    /// What it took to make them.
    pub fn work(&self) -> usize {
        200_000 + 1000 * self.backward.dfa.get_nfa().states().len()
    }

    pub fn next(&mut self, scan: &mut Scan, text: &[u8], left: &mut usize) -> Step {
        loop {
            if let Some((walk, end)) = &mut scan.backward {
                if !self.backward.walk::<true>(walk, text, scan.from, left) {
                    return Step::Paused;
                }
                let found = walk.found.unwrap_or(*end)..*end;
                *scan = Scan { last_end: Some(found.end), ..Scan::starting_at(found.end) };
                return Step::Found(found);
            }
            if scan.forward.is_none() {
                scan.forward = self.start(scan.from, text, left);
            }
            let Some(walk) = &mut scan.forward else { return Step::Done };
            if !self.forward.walk::<false>(walk, text, text.len(), left) {
                return Step::Paused;
            }
            let Some(end) = scan.forward.take().and_then(|walk| walk.found) else {
                return Step::Done;
            };
            // An empty match does not count inside a character, or at the end of the last match.
            let after = text.get(end).copied();
            if matches!(after, Some(0x80..0xc0)) || scan.last_end == Some(end) {
                scan.from = end + 1;
            } else {
                scan.backward = Some((self.backward.start(end, after, Anchored::Yes), end));
            }
        }
    }

    /// `None` if no match can start from here on.
    fn start(&mut self, from: usize, text: &[u8], left: &mut usize) -> Option<Walk> {
        let length = text.len().checked_sub(from)?;
        let at = match &self.prefilter {
            Some(prefilter) if length >= PREFILTER_BYTES => {
                let found = prefilter.find(text, (from..text.len()).into()).map(|span| span.start);
                spend(left, START_WORK + found.map_or(length, |at| at - from));
                found?
            }
            _ => from,
        };
        let behind = at.checked_sub(1).map(|before| text[before]);
        Some(self.forward.start(at, behind, Anchored::No))
    }
}
