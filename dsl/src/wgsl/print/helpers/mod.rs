//! Rust's result, wherever WGSL has no builtin or its builtin gives another. A kernel's text
//! includes the functions that it calls.
//!
//! Each function of the `.wgsl` files here is named `method_type`, and ends at a blank line. One
//! that follows `// T: i32 u32` stands for one function for each type, in which `T` is the type,
//! `U` is the unsigned type as wide, and `BITS`, `MAX` and `PAST_MAX` are its own. One whose
//! name ends in `FLOAT` does so for both `f32` and `f64`. A call of `method_type` that has no
//! function is a call of WGSL's builtin.
//!
//! `running_method_type` takes the place of `method_type` in the text that a device runs, which
//! leaves users' snapshots as they are. So does `guarded_method_type`, for some drivers.
//!
//! The runtime turns off wgpu's bound on loops, so every loop here must end for every input.

mod builtins;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Style;
pub(super) use builtins::{intrinsic_name, plain_builtin};
use wgweave_ir::{Method, ScalarType};

const LIBRARY: [&str; 4] = [
    include_str!("floats.wgsl"),
    include_str!("doubles.wgsl"),
    include_str!("integers.wgsl"),
    include_str!("guarded.wgsl"),
];

const TYPES: [ScalarType; 6] = {
    use ScalarType::*;
    [I32, U32, I64, U64, F32, F64]
};

struct Template {
    /// Functions are printed in the order of the library.
    position: usize,
    lines: Vec<&'static str>,
    ty: ScalarType,
    float: &'static str,
}

static HELPERS: LazyLock<FxHashMap<String, Template>> = LazyLock::new(|| {
    let lines: Vec<_> = LIBRARY.iter().flat_map(|file| file.lines().chain([""])).collect();
    let mut helpers = FxHashMap::default();
    for item in lines.split(|line| line.is_empty()) {
        let find = |prefix| item.iter().find_map(|line| line.strip_prefix(prefix));
        let Some((name, _)) = find("fn ").and_then(|rest| rest.split_once('(')) else { continue };
        let types = find("// T: ").unwrap_or("f32");
        let floats: &[_] = if name.ends_with("FLOAT") { &["f32", "f64"] } else { &[""] };
        for ty in TYPES.into_iter().filter(|ty| types.contains(ty.sized().name())) {
            for &float in floats {
                let lines =
                    item.iter().copied().filter(|line| !line.starts_with("// T: ")).collect();
                let template = Template { position: helpers.len(), lines, ty, float };
                helpers.insert(instantiate(&name.replace("FLOAT", float), ty), template);
            }
        }
    }
    helpers
});

/// One word of a template, for one type.
fn instantiate(word: &str, ty: ScalarType) -> String {
    let (name, unsigned) = (ty.sized().name(), ty.unsigned().sized().name());
    match word {
        "T" => name.to_owned(),
        "U" => unsigned.to_owned(),
        "BITS" => format!("{}u", ty.bits()),
        "MAX" => super::literal::integer(ty.limits().1, ty),
        "PAST_MAX" => format!("{}.0", ty.limits().1 + 1),
        _ if let Some(rest) = word.strip_prefix("T_") => format!("{name}_{rest}"),
        _ if let Some(stem) = word.strip_suffix("_T") => format!("{stem}_{name}"),
        _ if let Some(stem) = word.strip_suffix("_U") => format!("{stem}_{unsigned}"),
        _ => word.to_owned(),
    }
}

pub(super) fn exists(name: &str) -> bool {
    HELPERS.contains_key(name)
}

/// The helpers that one kernel calls, by their position in the library.
pub(super) struct Helpers {
    sources: BTreeMap<usize, String>,
    /// `prefix_method_type` is called in place of `method_type`, for the first of these that has one.
    prefixes: &'static [&'static str],
}

impl Helpers {
    pub fn new(style: Style, fast_math: bool) -> Self {
        let prefixes: &[_] = match style.is_for_device {
            true if style.guards_builtins && !fast_math => &["guarded", "running"],
            true => &["running"],
            false => &[],
        };
        Self { sources: BTreeMap::new(), prefixes }
    }

    /// What to call for `method_type`: a helper, which is then included, or a builtin.
    pub fn resolve(&mut self, name: String) -> String {
        let mut stand_ins = self.prefixes.iter().map(|prefix| format!("{prefix}_{name}"));
        let name = stand_ins.find(|it| exists(it)).unwrap_or(name);
        let Some(template) = HELPERS.get(&name) else {
            let method =
                name.rsplit_once('_').and_then(|(method, ty)| Some((Method::named(method)?, ty)));
            return match method {
                Some((method, ty)) if ty == "bool" || ty.ends_with(char::is_numeric) => {
                    builtins::spelling(method, ty).map_or_else(|| name.clone(), str::to_owned)
                }
                _ => name,
            };
        };
        if !self.sources.contains_key(&template.position) {
            // Taken first, since its own name is one of its words.
            self.sources.insert(template.position, String::new());
            let lines = template.lines.iter().map(|line| line.replace("FLOAT", template.float));
            let source = lines.map(|line| self.line(&line, template.ty)).collect();
            self.sources.insert(template.position, source);
        }
        name
    }

    fn line(&mut self, line: &str, ty: ScalarType) -> String {
        let is_boundary = |c: char| !c.is_alphanumeric() && c != '_';
        let mut text = String::new();
        for piece in line.split_inclusive(is_boundary) {
            let word = piece.strip_suffix(is_boundary).unwrap_or(piece);
            let (after, word) = (&piece[word.len()..], instantiate(word, ty));
            text += &if after == "(" { self.resolve(word) } else { word };
            text += after;
        }
        text + "\n"
    }

    pub fn into_sources(self) -> impl Iterator<Item = String> {
        self.sources.into_values()
    }
}
