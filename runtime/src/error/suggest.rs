//! What to say of a name that nothing has.

pub(super) fn quoted(names: &[String]) -> String {
    format!("`{}`", names.join("`, `"))
}

/// The name that `name` is probably a misspelling of.
pub(crate) fn nearest<'k>(
    name: &str,
    known: impl IntoIterator<Item = &'k String>,
) -> Option<String> {
    let typed = name.trim().trim_start_matches("r#").to_lowercase();
    (known.into_iter())
        .map(|known| (strsim::damerau_levenshtein(&typed, &known.to_lowercase()), known))
        .filter(|&(distance, known)| distance <= known.chars().count().div_ceil(3))
        .min()
        .map(|(_, known)| known.clone())
}

/// What to say of an unknown name. `has` introduces the known ones.
pub(crate) fn advice(has: &str, suggestion: Option<&str>, known: &[String]) -> String {
    const LISTED: usize = 20;
    match (suggestion, known.len()) {
        (Some(name), _) => format!("did you mean `{name}`?"),
        (None, 0) => format!("{has} none"),
        (None, ..=LISTED) => format!("{has} {}", quoted(known)),
        (None, count) => format!("{has} {} and {} more", quoted(&known[..LISTED]), count - LISTED),
    }
}
