//! Variables inside a value of `env`, as docker compose has them: `$NAME`, `${NAME}`,
//! `${NAME:-default}`, and `$$` for a dollar.

#[derive(Debug, PartialEq)]
pub enum Mistake<'a> {
    Unset(&'a str),
    /// Something in braces that is none of those forms.
    Form,
}

/// A dollar that no name follows is itself.
pub fn expand<'a>(
    mut value: &'a str,
    lookup: impl Fn(&str) -> Option<Vec<u8>>,
) -> Result<Vec<u8>, Mistake<'a>> {
    let mut out = Vec::new();
    while let Some((before, after)) = value.split_once('$') {
        out.extend_from_slice(before.as_bytes());
        let (name, default);
        if let Some(braced) = after.strip_prefix('{') {
            let inside;
            (inside, value) = braced.split_once('}').ok_or(Mistake::Form)?;
            let rest;
            (name, rest) = split_name(inside);
            default = rest.strip_prefix(":-").filter(|default| !default.contains('$'));
            if name.is_empty() || !rest.is_empty() && default.is_none() {
                return Err(Mistake::Form);
            }
        } else {
            (name, value) = split_name(after);
            default = None;
        }
        if name.is_empty() {
            out.push(b'$');
            value = value.strip_prefix('$').unwrap_or(value);
            continue;
        }
        let found = lookup(name).filter(|found| !found.is_empty() || default.is_none());
        out.extend(found.or(default.map(Vec::from)).ok_or(Mistake::Unset(name))?);
    }
    out.extend_from_slice(value.as_bytes());
    Ok(out)
}

fn split_name(text: &str) -> (&str, &str) {
    let is_over = |&(at, c): &(usize, char)| {
        !(c == '_' || c.is_ascii_alphabetic() || at > 0 && c.is_ascii_digit())
    };
    text.split_at(text.char_indices().find(is_over).map_or(text.len(), |(at, _)| at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_expanded_once_and_the_others_are_refused() {
        let lookup = |name: &str| match name {
            "A" => Some(b"$B".to_vec()),
            "EMPTY" => Some(Vec::new()),
            _ => None,
        };
        for (value, expanded) in [
            ("$A/${A}x$EMPTY", "$B/$Bx"),
            ("${A:-1} ${EMPTY:-2} ${NONE:-3 4}${NONE:-}", "$B 2 3 4"),
            ("$$A $$$A 5$ $1 é$é $", "$A $$B 5$ $1 é$é $"),
        ] {
            assert_eq!(expand(value, lookup), Ok(expanded.into()), "{value}");
        }
        assert_eq!(expand("pa$sword1!", lookup), Err(Mistake::Unset("sword1")));
        for value in ["${A", "${}", "${A:?no}", "${NONE:-${A}}", "${A B}"] {
            assert_eq!(expand(value, lookup), Err(Mistake::Form), "{value}");
        }
    }
}
