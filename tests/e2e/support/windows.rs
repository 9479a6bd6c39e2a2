//! Sessions of simple windows, for the tests of the status line and of regions.

use super::{Host, Screen, Terminal};

/// Says what it is typed, and runs what follows an `!`.
fn answering(label: &str) -> String {
    let answer =
        format!(r#"case $line in '!'*) eval "${{line#?}}";; *) echo "{label} got $line";; esac"#);
    format!("echo I am {label}; while read -r line; do {answer}; done")
}

impl Host {
    /// Starts a session with such a window for each label. Returns their names.
    pub fn session<const N: usize>(&self, labels: [&str; N]) -> [String; N] {
        labels.map(|label| {
            let place: &[&str] = if label == labels[0] { &[] } else { &["--in", labels[0]] };
            let name =
                self.start(&[place, &["--name", label, "sh", "-c", &answering(label)]].concat());
            self.wait_for_text(&name, "I am");
            name
        })
    }

    /// Columns and rows.
    pub fn size(&self, name: &str) -> (usize, usize) {
        let info = self.info(name);
        let [cols, rows] = ["cols", "rows"].map(|field| info[field].as_u64().unwrap() as usize);
        (cols, rows)
    }

    pub fn is_live(&self, name: &str) -> bool {
        self.info(name)["attached"][0]["live"] == true
    }
}

impl Screen {
    pub fn last_row(&self) -> &str {
        self.rows.last().unwrap()
    }
}

impl Terminal {
    #[track_caller]
    pub fn wait_for_last_row(&mut self, text: &str) {
        self.wait_for(&format!("{text:?} in the last row"), |it| it.last_row().contains(text));
    }

    /// Sends keys with a line right behind them, which must reach that window.
    #[track_caller]
    pub fn expect_in(&mut self, keys: &str, label: &str) {
        let word = format!("w{}", self.raw.len());
        self.send(format!("{keys}{word}\r"));
        self.wait_for_text(&format!("{label} got {word}"));
    }

    #[track_caller]
    pub fn wait_for_size(&mut self, host: &Host, name: &str, size: (usize, usize)) {
        self.wait_until(&format!("{name} to be {size:?}"), |_| host.size(name) == size);
    }

    #[track_caller]
    pub fn wait_until_live(&mut self, host: &Host, name: &str) {
        self.wait_until(&format!("{name} to be live"), |_| host.is_live(name));
    }
}
