//! `list` and `events` with `--all-hosts`.

use super::table::Table;
use crate::cmdline::{Args, Context, Flag, output, time_flag};
use crate::error::Result;
use crate::hosts::{self, Condition, Fleet, Host, Purpose, State};
use crate::protocol::Info;
use crate::sys::clock;
use crate::text;
use crate::ui;

pub const ALL_HOSTS: Flag = Flag::switch("all-hosts", "Cover the hosts in [settings] too");

const USUAL_TIMEOUT_MS: u64 = 10_000;
/// The table waits this long to have its hosts in order. Later ones are added as they come.
const GATHER_MS: u64 = 1000;
const HEADING: &str = "HOST";

fn open(args: &Args, purpose: Purpose) -> Result<Fleet> {
    let hosts = Context::new(args)?.settings()?.hosts;
    if hosts.is_empty() {
        output::note(
            r#"no hosts are set; put hosts = ["box"] under [settings] in the global file"#,
        );
    }
    Fleet::with_this_machine(args, &hosts, purpose)
}

pub fn events(args: &Args) -> Result<u8> {
    let mut fleet = open(args, Purpose::Events)?;
    loop {
        fleet.wait(None);
        let lines = fleet.hosts.iter_mut().flat_map(|host| host.events.drain(..));
        output::print(lines.map(|line| line + "\n").collect::<String>())?;
    }
}

pub fn list(args: &Args) -> Result<u8> {
    let timeout_ms = time_flag(args, "timeout")?.unwrap_or(USUAL_TIMEOUT_MS);
    let mut fleet = open(args, Purpose::OneList)?;
    let began = clock::monotonic_ms();
    let end = began + timeout_ms;
    let gathered = if args.json() { end } else { end.min(began + GATHER_MS) };
    let is_awaited = |host: &Host| host.condition.state == State::Connecting;
    while fleet.hosts.iter().any(is_awaited) && clock::monotonic_ms() < gathered {
        fleet.wait(Some(gathered));
    }
    let names = fleet.hosts.iter().map(|host| text::width(ui::host_caption(host.name())));
    let host_cols = names.max().unwrap_or(0).max(HEADING.len());
    let mut printer = Printer { host_cols, table: None, printed: Vec::new() };
    while !fleet.hosts.is_empty() {
        if clock::monotonic_ms() >= end {
            for host in fleet.hosts.iter_mut().filter(|host| is_awaited(host)) {
                host.condition = Condition::slow(timeout_ms);
            }
        }
        let done: Vec<Host> = fleet.hosts.extract_if(.., |host| !is_awaited(host)).collect();
        if args.json() {
            let entries: Vec<String> = done.into_iter().flat_map(entries).collect();
            return output::print(format!("[{}]\n", entries.join(","))).map(|()| 0);
        }
        let is_last = fleet.hosts.is_empty();
        printer.print(&done, is_last)?;
        if !is_last {
            fleet.wait(Some(end));
        }
    }
    Ok(0)
}

/// Unless the host is up, the first is for the host itself, and has no name.
fn entries(host: Host) -> Vec<String> {
    let own = (host.condition.state != State::Up)
        .then(|| hosts::inert_json(&host.condition.as_json(host.name())));
    own.into_iter().chain(host.harnesses.into_iter().map(|listed| listed.json)).collect()
}

/// The table so far.
struct Printer {
    host_cols: usize,
    table: Option<Table>,
    printed: Vec<Info>,
}

impl Printer {
    fn print(&mut self, hosts: &[Host], is_last: bool) -> Result<()> {
        if hosts.is_empty() {
            return Ok(());
        }
        let margin = |host: &str| text::fit(host, self.host_cols) + "  ";
        let rows: Vec<Vec<Info>> = hosts.iter().map(Host::rows).collect();
        self.printed.extend(rows.iter().flatten().cloned());
        let needs_heading = self.table.as_mut().is_none_or(|table| table.refit(&self.printed));
        let first = || Table::of_hosts(&self.printed, text::width(&margin("")), is_last);
        let table = self.table.get_or_insert_with(first);
        let mut lines = if needs_heading { table.heading(&margin(HEADING)) } else { String::new() };
        for (host, rows) in hosts.iter().zip(rows) {
            table.caption(&rows);
            let margin = margin(ui::host_caption(host.name()));
            for info in &rows {
                lines += &match info.is_host() {
                    true => table.host_row(&margin, info, host.condition.next.as_deref()),
                    false => table.row(&margin, info),
                };
            }
        }
        output::print(lines)
    }
}
