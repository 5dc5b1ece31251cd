//! Which other traits a type derives. A derived `==` compares field by field, and a written one may
//! not, so kernels must tell them apart. rustc shows a derive neither, so this reads the source.

use quote::ToTokens;
use syn::DeriveInput;

/// The names in the `derive` attributes of the type that is being expanded. If its source cannot be
/// read, these are only those of the attributes after ours.
pub fn derived(input: &DeriveInput) -> Vec<String> {
    let later = input.attrs.iter().filter(|it| it.path().is_ident("derive"));
    let mut text: String =
        later.map(|it| it.to_token_stream().to_string()).chain(own_attributes()).collect();
    text.retain(|character| !character.is_whitespace());
    let lists = text.split("#[derive(").skip(1).filter_map(|rest| Some(rest.split_once(")]")?.0));
    lists
        .flat_map(|list| list.split(','))
        .filter_map(|path| path.rsplit("::").next())
        .map(str::to_owned)
        .collect()
}

/// The text from the end of the item before, to the end of the attribute that has our name.
fn own_attributes() -> Option<String> {
    let name = proc_macro::Span::call_site();
    let source = std::fs::read_to_string(name.local_file()?).ok()?;
    let lines = || source.lines().map(|line| line.split("//").next().unwrap_or_default());
    let line = lines().nth(name.line().checked_sub(1)?)?;
    let (start, _) = line.char_indices().nth(name.column().checked_sub(1)?)?;
    // The span of a doctest or of a generated file can lead somewhere else.
    line[start..].starts_with(&name.source_text()?).then_some(())?;
    let before: String = lines().take(name.line() - 1).chain([&line[..start]]).collect();
    let after: String =
        [&line[start..]].into_iter().chain(lines().skip(name.line()).take(64)).collect();
    Some([before.rsplit(['{', '}', ';']).next()?, after.split_inclusive(")]").next()?].concat())
}
