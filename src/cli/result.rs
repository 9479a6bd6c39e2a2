//! `result run`, `save`, `recent`, `prompt`, `check`, `list` and `rm`.

use std::io::{self, IsTerminal, Read};

use serde::Serialize;
use serde_json::json;

use crate::cmdline::{Args, Flag, MANY, Takes, Verb, output};
use crate::error::{Code, Context, Error, Result};
use crate::limits::RESULT_BYTES;
use crate::sys::clock;
use crate::text;
use crate::workbench::results::{self, Record, Saved, numbers, prompt, untrusted};
use crate::workbench::root::Root;

pub const RUN: Verb = Verb::new("result run", "Run a command; print and save its stdout", run)
    .operands("KEY CMD...", Takes::CommandAfter(1))
    .details(
        "KEY is a few words that say what the value is. CMD runs with no shell, and its status\n\
         is returned. A failed run is recorded, and grounds nothing.",
    );

// `Anything`, so that a value may be a negative number.
pub const SAVE: Verb = Verb::new("result save", "Save a value, or stdin", save)
    .operands("KEY [VALUE]", Takes::Anything);

pub const RECENT: Verb = Verb::new("result recent", "Show the newest results on a topic", recent)
    .operands("[HINT]", Takes::Between(0, MANY))
    .flags(&[Flag::valued("count", "N", "Show this many, not 3").short('n')]);

pub const PROMPT: Verb =
    Verb::new("result prompt", "Write a prompt that holds a model to the results", write_prompt)
        .operands("TASK [KEY...]", Takes::Between(1, MANY))
        .details(
            "Prints a rule against estimating, those results, earlier ones on TASK, and TASK.",
        );

pub const CHECK: Verb =
    Verb::new("result check", "List the numbers on stdin that no result holds", check)
        .operands("[KEY...]", Takes::Between(0, MANY))
        .details("Exits 1 if there is one. With no KEY, every result counts. 1,234 is 1234.");

pub const LIST: Verb = Verb::new("result list", "List the results", list).aliases(&["result ls"]);

pub const RM: Verb =
    Verb::new("result rm", "Remove results", remove).operands("KEY...", Takes::Between(1, MANY));

const RECENT_COUNT: usize = 3;

fn run(args: &Args) -> Result<u8> {
    let (key, argv) = (&args.operands[0], &args.operands[1..]);
    if argv.is_empty() {
        return Err(args.misuse("`result run` needs a KEY and then a command"));
    }
    let saved = results::run(&Root::find()?, &key.to_string_lossy(), argv, |bytes| {
        if !args.json() {
            // The run goes on if nobody reads: its output is wanted in the result.
            _ = output::print(bytes);
        }
    })?;
    let status = saved.run.as_ref().map_or(0, |run| run.status);
    let printed = if args.json() { output::json(&Record::of(&saved)) } else { Ok(()) };
    if status == 0 {
        return printed.map(|()| 0);
    }
    output::note(&format!("the command exited with {status}, so '{}' grounds nothing", saved.key));
    Ok(status)
}

fn save(args: &Args) -> Result<u8> {
    let (key, value) = match &args.operands[..] {
        [key] => (key, read_stdin("the value")?),
        [key, dash] if dash == "-" => (key, read_stdin("the value")?),
        [key, value] => (key, value.as_encoded_bytes().to_vec()),
        _ => return Err(args.misuse("`result save` needs KEY [VALUE]; quote one that has spaces")),
    };
    let saved = results::save(&Root::find()?, &key.to_string_lossy(), &value)?;
    answer(args, &Record::of(&saved), "")
}

fn recent(args: &Args) -> Result<u8> {
    let count = args.parsed("count", "a whole number", |typed| typed.parse().ok())?;
    let all = all(&Root::find()?)?;
    let found = results::recent(&all, &args.words().join(" "), count.unwrap_or(RECENT_COUNT));
    if found.is_empty() && !args.json() {
        output::note("no result matches; `harness result list` shows them all");
    }
    let records: Vec<Record> =
        found.iter().map(|saved| Record::of(&prompt::filtered(saved))).collect();
    let page: String = found.iter().map(|saved| prompt::block(saved, usize::MAX)).collect();
    answer(args, &records, &page)
}

fn write_prompt(args: &Args) -> Result<u8> {
    let root = Root::find()?;
    let words = args.words();
    let task = &words[0];
    let keys = &words[1..];
    if task.trim().is_empty() {
        return Err(args.misuse("the TASK is empty"));
    }
    let named = named(&root, keys)?;
    let mut others = all(&root)?;
    others.retain(|saved| !keys.contains(&saved.key));
    let earlier = results::recent(&others, task, RECENT_COUNT);
    let page = prompt::write(task, &named, &earlier);
    let earlier: Vec<String> =
        earlier.iter().map(|saved| untrusted::filtered(&saved.key)).collect();
    answer(args, &json!({ "prompt": page, "keys": keys, "earlier_keys": earlier }), &page)
}

fn check(args: &Args) -> Result<u8> {
    let root = Root::find()?;
    let keys = args.words();
    let text = read_stdin("the answer")?;
    if text.len() > RESULT_BYTES {
        let message = format!("the answer is over the limit of {RESULT_BYTES} bytes");
        return Err(Error::usage(message).next("check it in parts"));
    }
    // An answer that never arrived must not pass.
    if text.trim_ascii().is_empty() {
        return Err(Error::usage("there is no answer on stdin")
            .next("pipe it in: `harness result check KEY < answer.txt`"));
    }
    let results = if keys.is_empty() { all(&root)? } else { named(&root, &keys)? };
    let numbers::Verdict { checked, ungrounded } =
        numbers::check(&String::from_utf8_lossy(&text), &results);
    let page: String = ungrounded.iter().map(|number| format!("{number}\n")).collect();
    let ok = ungrounded.is_empty();
    let record = json!({ "ok": ok, "checked": checked, "ungrounded": ungrounded });
    let printed = answer(args, &record, &page);
    if !args.json() {
        output::note(&match ok {
            true => format!("every number is in the results ({checked} checked)"),
            false => "no result holds the numbers listed: compute them, or take them out".into(),
        });
    }
    if ok { printed } else { Ok(1) }
}

fn list(args: &Args) -> Result<u8> {
    let all = all(&Root::find()?)?;
    if all.is_empty() && !args.json() {
        output::note("no results yet; make one with `harness result run KEY CMD...`");
        return Ok(0);
    }
    let widths = all.iter().map(|saved| text::width(&text::inert(&saved.key)));
    let key_width = widths.fold("KEY".len(), usize::max);
    let mut page = String::new();
    let mut row = |key: &str, source: &str, age: &str, value: &str| {
        let padding = " ".repeat(key_width - text::width(key));
        page += &format!("{key}{padding}  {source:6}  {age:4}  {value}\n");
    };
    row("KEY", "SOURCE", "AGE", "VALUE");
    for saved in &all {
        let source = if saved.is_ground() { saved.source() } else { "failed" };
        let age = text::age(clock::unix_s().saturating_sub(saved.unix_s()));
        let value = text::cut(&text::inert(saved.value.trim()), 40);
        row(&text::inert(&saved.key), source, &age, &value);
    }
    answer(args, &all.iter().map(Record::of).collect::<Vec<_>>(), &page)
}

fn remove(args: &Args) -> Result<u8> {
    let keys = args.words();
    results::remove(&Root::find()?, &keys)?;
    answer(args, &json!({ "removed": keys }), "")
}

fn answer(args: &Args, record: &impl Serialize, page: &str) -> Result<u8> {
    if args.json() { output::json(record) } else { output::print(page) }.map(|()| 0)
}

fn all(root: &Root) -> Result<Vec<Saved>> {
    results::all(root, |error| output::note(&format!("skipped a result: {error}")))
}

fn named(root: &Root, keys: &[String]) -> Result<Vec<Saved>> {
    let mut named: Vec<Saved> = Vec::new();
    for key in keys {
        if named.iter().all(|saved| saved.key != *key) {
            named.push(results::get(root, key)?);
        }
    }
    for failed in named.iter().filter(|saved| !saved.is_ground()) {
        output::note(&format!("the run of '{}' failed, so it grounds nothing", failed.key));
    }
    Ok(named)
}

/// Stops one byte past the limit, which is enough to refuse it.
fn read_stdin(what: &str) -> Result<Vec<u8>> {
    if io::stdin().is_terminal() {
        output::note(&format!("type {what}, then Ctrl-D"));
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(RESULT_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.or_next(Code::Internal, || format!("cannot read {what}"), "check where stdin comes from")?;
    Ok(bytes)
}
