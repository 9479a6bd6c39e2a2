//! The order that `depends_on` gives. A dependency that is not there has been removed, and is
//! passed over.

use std::collections::{HashMap, HashSet};

use super::definition::Definition;
use super::flaw::invalid;
use crate::error::{Code, Error};
use crate::text;

/// A name, and the names that it depends on.
pub type Node<'a> = (&'a str, &'a [String]);

/// A mistake in the `depends_on` of the definition at this place.
pub struct Misorder {
    pub at: usize,
    pub error: Error,
}

pub fn nodes<'a>(definitions: impl IntoIterator<Item = &'a Definition>) -> Vec<Node<'a>> {
    let node = |it: &'a Definition| (it.name.as_deref().unwrap_or_default(), it.depends_on());
    definitions.into_iter().map(node).collect()
}

/// For each, the length of the longest chain of dependencies under it. Or else the places of a cycle.
fn depths(nodes: &[Node]) -> Result<Vec<usize>, Vec<usize>> {
    let places: HashMap<&str, usize> =
        nodes.iter().enumerate().map(|(at, it)| (it.0, at)).collect();
    let under = |at: usize| nodes[at].1.iter().filter_map(|name| places.get(&**name).copied());
    let mut depths: Vec<Option<usize>> = vec![None; nodes.len()];
    let mut is_entered = vec![false; nodes.len()];
    // Not by recursion, since a chain may be thousands long.
    let mut path = Vec::new();
    for start in 0..nodes.len() {
        path.push((start, under(start)));
        while let Some((at, rest)) = path.last_mut() {
            let at = *at;
            is_entered[at] = true;
            match rest.find(|&next| depths[next].is_none()) {
                Some(next) if is_entered[next] => {
                    return Err(path.iter().map(|it| it.0).skip_while(|&it| it != next).collect());
                }
                Some(next) => path.push((next, under(next))),
                None => {
                    let deepest = under(at).filter_map(|next| depths[next]).max();
                    depths[at] = Some(deepest.map_or(0, |depth| depth + 1));
                    path.pop();
                }
            }
        }
    }
    Ok(depths.into_iter().flatten().collect())
}

/// Their places, with each after all that depend on it, and otherwise as they are.
pub fn stopping_order(nodes: &[Node]) -> Vec<usize> {
    let depths = depths(nodes).unwrap_or_default();
    let mut places: Vec<usize> = (0..nodes.len()).collect();
    places.sort_by_key(|&at| std::cmp::Reverse(depths.get(at)));
    places
}

/// Those with these names, and all that they depend on.
pub fn select(
    mut definitions: Vec<Definition>,
    names: &[String],
) -> Result<Vec<Definition>, Error> {
    let nodes = nodes(&definitions);
    let by_name: HashMap<&str, &[String]> = nodes.iter().copied().collect();
    let mut found = HashSet::new();
    let mut rest: Vec<&String> = names.iter().collect();
    while let Some(name) = rest.pop() {
        let unknown = || not_defined(name, &nodes).code(Code::UnknownHarness);
        if found.insert(name.clone()) {
            rest.extend(*by_name.get(name.as_str()).ok_or_else(unknown)?);
        }
    }
    definitions.retain(|it| it.name.as_ref().is_some_and(|name| found.contains(name)));
    Ok(definitions)
}

/// Refuses a dependency that is not among them, and a cycle.
pub fn check(definitions: &[Definition]) -> Result<(), Misorder> {
    let nodes = nodes(definitions);
    let names: HashSet<&str> = nodes.iter().map(|it| it.0).collect();
    for (at, (name, needs)) in nodes.iter().enumerate() {
        if let Some(unknown) = needs.iter().find(|it| !names.contains(it.as_str())) {
            let error = not_defined(unknown, &nodes).at(&format!("{name} depends on '{unknown}'"));
            return Err(Misorder { at, error });
        }
    }
    depths(&nodes).map(drop).map_err(|cycle| {
        let round: Vec<&str> = cycle.iter().chain(&cycle[..1]).map(|&at| nodes[at].0).collect();
        let message = format!("depends_on goes in a cycle: {}", round.join(" -> "));
        let error = invalid(message, "take one of those steps out");
        Misorder { at: cycle[0], error }
    })
}

/// The error for a name that a file does not define.
fn not_defined(name: &str, nodes: &[Node]) -> Error {
    let names: Vec<&str> = nodes.iter().map(|it| it.0).collect();
    let short = name.rsplit('/').next().unwrap_or(name);
    let next = match text::likely(short, &names) {
        _ if name.contains([',', ' ']) => {
            r#"give each name its own quotes: ["db", "cache"]"#.into()
        }
        Some(nearest) => format!("did you mean '{nearest}'?"),
        None => format!("use one of {}", text::cut(&names.join(", "), 200)),
    };
    invalid(format!("the file has no [harness.{name}]"), &next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn defined(name: &str, needs: &[&str]) -> Definition {
        let depends_on = Some(needs.iter().map(|&it| it.into()).collect());
        Definition { name: Some(name.into()), depends_on, ..Definition::default() }
    }

    #[test]
    fn a_diamond_is_no_cycle_and_stops_from_the_top() {
        let all = [
            defined("db", &[]),
            defined("web", &["api", "db", "job"]),
            defined("job", &["db"]),
            defined("api", &["db"]),
            defined("lone", &[]),
        ];
        assert!(check(&all).is_ok());
        assert_eq!(stopping_order(&nodes(&all)), [1, 2, 3, 0, 4]);
        assert_eq!(
            select(all.to_vec(), &["job".into()]).unwrap(),
            [all[0].clone(), all[2].clone()]
        );
    }

    #[test]
    fn a_cycle_is_named_without_the_way_that_leads_to_it() {
        let all = [defined("in", &["a"]), defined("a", &["b"]), defined("b", &["a"])];
        let Misorder { at, error } = check(&all).unwrap_err();
        assert_eq!((at, error.message.as_str()), (1, "depends_on goes in a cycle: a -> b -> a"));
    }

    #[test]
    fn a_long_chain_needs_no_stack() {
        let link = |n: usize| defined(&n.to_string(), &[&(n + 1).to_string()]);
        let chain: Vec<Definition> = (0..50_000).map(link).collect();
        assert!(stopping_order(&nodes(&chain)).into_iter().eq(0..50_000));
    }
}
