//! The facts about a process that every system gives at once.

pub struct Status {
    pub is_zombie: bool,
    pub parent: i32,
    pub group: i32,
    /// In the units of `inspect::now`.
    pub started: u64,
}
