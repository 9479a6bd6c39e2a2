//! Programs, and terminals that stall, ignore some queries, come and go.

use rand::{RngExt, SeedableRng, rngs::SmallRng};

use super::*;

const WINDOWS: usize = 3;
const ONE: HarnessId = HarnessId(1);

/// The start and the end of an answer, which has the number of its query between them. The first
/// two are answered by every terminal, and the last two never by the emulator.
const KINDS: [(&str, &str); 7] = [
    ("\x1b[1;", "R"),
    ("\x1b[?62;", "c"),
    ("\x1b[?2026;", "$y"),
    ("\x1b[?", "u"),
    ("\x1bP>|", "\x1b\\"),
    ("\x1b]11;", "\x07"),
    ("\x1b]4;1;", "\x07"),
];

fn answer_of(kind: usize, number: usize) -> String {
    format!("{}{number}{}", KINDS[kind].0, KINDS[kind].1)
}

fn query(kind: usize, number: usize) -> Query {
    let text = answer_of(kind, number);
    let topic = reply::topic(text.as_bytes());
    Query {
        topic,
        answer: if kind < 5 { text } else { String::new() },
        certain: kind < 2,
        teaches: false,
    }
}

/// A viewer's terminal and the way to it.
#[derive(Default)]
struct Far {
    queries: Queries,
    /// The window that it is live or relays for, and which of the two.
    shows: Option<(usize, bool)>,
    ignores: [bool; 7],
    /// What it has yet to read: where each query starts, with its kind and number.
    on_the_way: VecDeque<(u64, usize, usize)>,
    replies: VecDeque<String>,
    /// The bytes that have been queued, and those of them that the tty has taken.
    sent: u64,
    written: u64,
}

struct Asked {
    window: usize,
    kind: usize,
    /// Nothing has happened that excuses a lack of an answer.
    is_owed: bool,
}

#[derive(Default)]
struct World {
    fars: [Far; 2],
    asked: Vec<Asked>,
    input: [Vec<u8>; WINDOWS],
    now: u64,
}

impl Far {
    fn send(&mut self, window: usize, role: Role, kind: usize, number: usize, now: u64) {
        let mut query = query(kind, number);
        if role == Role::Fence {
            query.answer.clear();
        }
        self.queries.ask(HarnessId(window), role, query, self.sent, now);
        self.on_the_way.push_back((self.sent, kind, number));
        self.sent += 4;
        self.queries.note_sent(self.sent);
    }

    fn read(&mut self, most: usize) {
        for _ in 0..most {
            let Some(&(at, kind, number)) = self.on_the_way.front() else { break };
            if at + 4 > self.written {
                break;
            }
            self.on_the_way.pop_front();
            self.replies.extend((!self.ignores[kind]).then(|| answer_of(kind, number)));
        }
    }

    fn reply(&mut self, most: usize, cut: bool, now: u64) {
        for text in self.replies.drain(..most.min(self.replies.len())) {
            let is_string = !text.starts_with("\x1b[");
            let (head, rest) = text.as_bytes().split_at(text.len() - usize::from(cut && is_string));
            let unasked = self.shows.map(|(window, _)| HarnessId(window));
            self.queries.heard(now);
            self.queries.replied(head, head.into(), unasked);
            self.queries.replied(&[], rest.into(), unasked);
        }
    }

    /// A key skips what is queued, and what the tty holds unless that is ruled out.
    fn skip(&mut self, now: u64) {
        match self.queries.discard(self.written, now) {
            Some(end) => self.sent = end.max(self.written),
            None => {
                self.sent = self.written;
                self.on_the_way.retain(|&(at, ..)| at + TTY_BYTES / 2 < self.written);
            }
        }
        self.on_the_way.retain(|&(at, ..)| at < self.sent);
    }
}

impl World {
    fn ask(&mut self, window: usize, kind: usize) {
        let (id, number, now) = (HarnessId(window), self.asked.len(), self.now);
        let takes = |far: &Far| far.shows.is_some_and(|it| it.0 == window && (it.1 || kind >= 5));
        let asked = self.fars.iter().position(takes);
        let is_owed = kind < 5 && asked.is_none_or(|at| !self.fars[at].ignores[kind]);
        self.asked.push(Asked { window, kind, is_owed });
        let Some(at) = asked else {
            let all = self.fars.iter_mut().map(|far| &mut far.queries);
            return self.input[window].extend(answer(all, id, &query(kind, number).answer, now));
        };
        self.input[window].extend(self.fars[1 - at].queries.hand_over(id, now));
        let far = &mut self.fars[at];
        far.send(window, Role::Open, kind, number, now);
        if far.shows == Some((window, false)) {
            far.send(window, Role::Fence, 1, usize::MAX, now);
        }
    }

    fn deliver(&mut self) {
        for far in &mut self.fars {
            far.queries.expire(self.now);
            for (window, bytes) in far.queries.take_ready() {
                self.input[window.0].extend(bytes);
            }
        }
    }

    fn step(&mut self, random: &mut SmallRng) {
        let (at, window) = (random.random_range(0..2), random.random_range(0..WINDOWS));
        let (far, now) = (&mut self.fars[at], self.now);
        match random.random_range(0..40) {
            0..10 => {
                for _ in 0..random.random_range(1..4) {
                    self.ask(window, random.random_range(0..KINDS.len()));
                }
            }
            10..12 => far.sent += random.random_range(0..300_000),
            12..17 => far.written = random.random_range(far.written..=far.sent),
            17..20 => far.written = far.sent,
            20..25 => far.read(random.random_range(1..6)),
            25..30 => far.reply(random.random_range(1..6), random.random(), now),
            30 => far.skip(now),
            31 => far.queries.give_up(now),
            32 => far.queries.heard(now),
            33..35 => self.now += random.random_range(0..1500),
            35..38 => {
                far.shows = Some((window, random.random_bool(0.8)));
                self.fars[1 - at].shows.take_if(|shown| shown.0 == window);
            }
            38 => {
                let ready = (ONE, Vec::new());
                far.queries = Queries::restore(far.queries.save(), Vec::new(), ready, now);
            }
            _ => {
                // What a terminal may ignore is not answered in its place long after.
                for entry in far.queries.entries.iter().filter(|it| now >= it.asked + SILENCE_MS) {
                    let number = parse(&entry.query.answer).first().map(|it| it.1);
                    if let Some(asked) = number.and_then(|number| self.asked.get_mut(number)) {
                        asked.is_owed &= asked.kind < 2;
                    }
                }
                far.queries.end(now);
                let queries = std::mem::take(&mut far.queries);
                let ignores = std::array::from_fn(|kind| kind >= 2 && random.random_bool(0.3));
                *far = Far { queries, ignores, ..Far::default() };
            }
        }
        self.deliver();
    }
}

/// The kind and the number of each answer.
fn parse(mut text: &str) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    while !text.is_empty() {
        let read = |(kind, (start, end)): (usize, (&str, &str))| {
            let (number, rest) = text.strip_prefix(start)?.split_once(end)?;
            Some((kind, number.parse().ok()?, rest))
        };
        let next = KINDS.into_iter().enumerate().find_map(read);
        let (kind, number, rest) = next.unwrap_or_else(|| panic!("no answer: {text:?}"));
        found.push((kind, number));
        text = rest;
    }
    found
}

#[test]
fn each_query_gets_exactly_one_answer() {
    let seeds = std::env::var("HARNESS_TEST_SEEDS").map_or(2000, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let (mut world, mut random) = (World::default(), SmallRng::seed_from_u64(seed));
        for _ in 0..150 {
            world.step(&mut random);
        }
        for far in &mut world.fars {
            far.written = far.sent;
            far.read(1000);
            far.reply(1000, false, world.now);
        }
        world.deliver();
        for (window, input) in world.input.iter().enumerate() {
            let got = parse(str::from_utf8(input).unwrap());
            let of_kind = |kind| got.iter().filter(move |it| it.0 == kind).map(|it| it.1);
            for kind in 0..KINDS.len() {
                let is_its = |(_, it): &(usize, &Asked)| (it.window, it.kind) == (window, kind);
                let asked = || world.asked.iter().enumerate().filter(is_its);
                let owed = asked().filter(|(_, it)| it.is_owed).map(|(number, _)| number);
                let numbers: Vec<usize> = of_kind(kind).collect();
                assert!(numbers.len() <= asked().count(), "seed {seed}: too many of {kind}");
                assert!(numbers.len() >= owed.clone().count(), "seed {seed}: too few of {kind}");
                // Those of the other kinds are all alike in a real terminal.
                if kind == 0 {
                    assert_eq!(numbers, Vec::from_iter(owed), "seed {seed}");
                } else if (2..5).contains(&kind) {
                    assert!(owed.into_iter().all(|it| numbers.contains(&it)), "seed {seed}");
                }
            }
            let universal = got.iter().filter(|it| it.0 < 2).map(|it| it.0);
            let asked = world.asked.iter().filter(|it| it.window == window && it.kind < 2);
            assert!(universal.eq(asked.map(|it| it.kind)), "seed {seed}: out of order");
        }
    }
}

fn asked(kinds: &[usize]) -> Queries {
    let mut queries = Queries::default();
    for &kind in kinds {
        queries.ask(ONE, Role::Open, query(kind, 0), 0, 0);
    }
    queries.note_sent(10);
    queries
}

fn ready(queries: &mut Queries) -> Vec<(usize, usize)> {
    parse(&String::from_utf8(queries.take_ready_for(ONE)).unwrap())
}

fn reply(queries: &mut Queries, kind: usize, number: usize) -> Vec<(usize, usize)> {
    let text = answer_of(kind, number);
    queries.replied(text.as_bytes(), text.clone().into(), Some(ONE));
    ready(queries)
}

#[test]
fn a_reply_from_the_terminal_settles_the_queries_up_to_its_own() {
    let mut queries = asked(&[2, 0, 1]);
    assert_eq!(reply(&mut queries, 0, 9), [(0, 9)]);
    queries.give_up(1);
    assert_eq!(ready(&mut queries), [(1, 0)]);
}

#[test]
fn a_query_that_a_terminal_may_ignore_is_not_answered_long_after() {
    for (now, answers) in [(SILENCE_MS - 1, 1), (SILENCE_MS, 0)] {
        let mut queries = asked(&[2]);
        queries.give_up(now);
        assert_eq!(ready(&mut queries).len(), answers);
        assert_eq!(reply(&mut queries, 2, 9).len(), 1 - answers);
    }
}

#[test]
fn a_reply_that_never_comes_costs_no_later_one() {
    for later in [1, 5] {
        let mut queries = asked(&[1]);
        assert!(queries.expire(SILENCE_MS));
        assert_eq!(ready(&mut queries), [(1, 0)]);
        for _ in 0..3 {
            queries.ask(ONE, Role::Open, query(later, 0), 10, SILENCE_MS);
            assert_eq!(reply(&mut queries, later, 9), [(later, 9)]);
        }
    }
}

#[test]
fn a_colour_is_awaited_until_a_later_query_has_been_answered() {
    for (kinds, colours) in [(&[5][..], 1), (&[1, 5], 1), (&[5, 1], 0)] {
        let mut queries = asked(kinds);
        queries.give_up(1);
        ready(&mut queries);
        assert_eq!(reply(&mut queries, 5, 9).len(), colours, "{kinds:?}");
    }
}
