//! The table of harnesses. Only its last column is ever cut.

use std::io::stdout;
use std::path::Path;

use crate::cmdline::output;
use crate::error::Result;
use crate::protocol::Info;
use crate::sys::{account, pty};
use crate::text;

const HEADINGS: [&str; 6] = ["NAME", "STATE", "AGE", "VIEWERS", "FOLDER", "COMMAND"];
const STATE: usize = 1;
const LEAST_LAST_COLUMN: usize = 16;

/// The state with what a glance should catch: `exited 7`, `running (attention)`.
pub fn state(info: &Info) -> String {
    info.status().to_string()
}

pub fn command_line(info: &Info) -> String {
    info.command.iter().map(|word| text::shell_quote(&word.text())).collect::<Vec<_>>().join(" ")
}

pub fn colour(info: &Info) -> &'static str {
    match (info.state.to_string().as_str(), info.last_exit_code) {
        _ if info.attention => "1;33",
        ("running", _) if !info.flapping && !info.config_changed => "32",
        ("stopped", _) | ("exited", Some(0)) => "2",
        ("exited" | "failed", _) => "31",
        _ => "33",
    }
}

fn cells(info: &Info, home: Option<&Path>) -> [String; 6] {
    let under_home = home.and_then(|home| info.workdir.path().strip_prefix(home).ok());
    let folder =
        under_home.map(|rest| format!("~/{}", rest.display()).trim_end_matches('/').into());
    let title =
        info.title.as_ref().filter(|title| !title.is_empty()).map(|title| format!("  [{title}]"));
    [
        info.name.clone(),
        state(info),
        info.age_s.map_or("-".into(), text::age),
        info.viewers.to_string(),
        folder.unwrap_or_else(|| info.workdir.text().into()),
        text::cut(&command_line(info), 200) + &title.unwrap_or_default(),
    ]
    .map(|cell| text::inert(&cell))
}

pub fn print(infos: &[Info]) -> Result<()> {
    let home = account::variable("HOME").filter(|home| home != "/");
    let mut rows = vec![HEADINGS.map(String::from)];
    rows.extend(infos.iter().map(|info| cells(info, home.as_deref().map(Path::new))));
    let widths: [usize; 5] =
        std::array::from_fn(|at| rows.iter().map(|row| text::width(&row[at])).max().unwrap_or(0));
    let used: usize = widths.iter().map(|width| width + 2).sum();
    let terminal =
        pty::size(stdout()).ok().map(|size| usize::from(size[0])).filter(|&cols| cols > 0);
    let room = terminal.map_or(usize::MAX, |cols| cols.saturating_sub(used).max(LEAST_LAST_COLUMN));

    let (mut table, coloured) = (String::new(), output::wants_colour());
    for (index, row) in rows.iter().enumerate() {
        let mut put = |cell: &str, column: usize, padding: usize| {
            let style = if index == 0 {
                Some("1")
            } else {
                (column == STATE).then(|| colour(&infos[index - 1]))
            };
            match style.filter(|_| coloured) {
                Some(style) => table += &format!("\x1b[{style}m{cell}\x1b[0m"),
                None => table += cell,
            }
            table.extend(std::iter::repeat_n(' ', padding));
        };
        (0..widths.len()).for_each(|at| put(&row[at], at, widths[at] + 2 - text::width(&row[at])));
        put(&text::cut(&row[5], room), 5, 0);
        table.push('\n');
    }
    output::print(table)
}
