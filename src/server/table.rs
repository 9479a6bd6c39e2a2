//! Things by their id, in the order in which they came.

use serde::{Deserialize, Serialize};

/// Connections and harnesses are numbered from one count, and no number is used twice.
pub type Id = usize;

#[derive(Serialize, Deserialize)]
pub struct Table<T>(Vec<(Id, Box<T>)>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Table<T> {
    fn place(&self, id: Id) -> Result<usize, usize> {
        self.0.binary_search_by_key(&id, |entry| entry.0)
    }

    pub fn insert(&mut self, id: Id, value: T) -> &mut T {
        let at = self.place(id).unwrap_or_else(|at| at);
        self.0.insert(at, (id, Box::new(value)));
        &mut self.0[at].1
    }

    pub fn remove(&mut self, id: Id) -> Option<Box<T>> {
        Some(self.0.remove(self.place(id).ok()?).1)
    }

    pub fn get(&self, id: Id) -> Option<&T> {
        Some(&self.0[self.place(id).ok()?].1)
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        let at = self.place(id).ok()?;
        Some(&mut self.0[at].1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|entry| &*entry.1)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|entry| &mut *entry.1)
    }
}
