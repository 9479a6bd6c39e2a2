//! The table of harnesses. Only its last column is ever cut.

use std::io::stdout;
use std::path::Path;

use crate::cmdline::output;
use crate::error::Result;
use crate::protocol::Info;
use crate::sys::{account, pty};
use crate::{text, ui};

const HEADINGS: [&str; 6] = ["NAME", "STATE", "AGE", "VIEWERS", "FOLDER", "COMMAND"];
const STATE: usize = 1;
const LEAST_LAST_COLUMN: usize = 16;

fn cells(info: &Info, home: Option<&Path>) -> [String; 6] {
    let under_home = home.and_then(|home| info.workdir.path().strip_prefix(home).ok());
    let folder =
        under_home.map(|rest| format!("~/{}", rest.display()).trim_end_matches('/').into());
    let title =
        info.title.as_ref().filter(|title| !title.is_empty()).map(|title| format!("  [{title}]"));
    [
        info.name.clone(),
        info.status().to_string(),
        info.age_s.map_or("-".into(), text::age),
        info.viewers.to_string(),
        folder.unwrap_or_else(|| info.workdir.text().into()),
        text::cut(&info.command_line(), 200) + &title.unwrap_or_default(),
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

    let coloured = output::wants_colour();
    let mut table = String::new();
    for (index, row) in rows.iter().enumerate() {
        for (column, cell) in row.iter().enumerate() {
            let (cell, padding) = match widths.get(column) {
                Some(width) => (cell.clone(), width + 2 - text::width(cell)),
                None => (text::cut(cell, room), 0),
            };
            let style = match (index, column) {
                _ if !coloured => None,
                (0, _) => Some("1"),
                (_, STATE) => Some(ui::state_colour(&infos[index - 1])),
                _ => None,
            };
            match style {
                Some(style) => table += &format!("\x1b[{style}m{cell}\x1b[0m"),
                None => table += &cell,
            }
            table.extend(std::iter::repeat_n(' ', padding));
        }
        table.push('\n');
    }
    output::print(table)
}
