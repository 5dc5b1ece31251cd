//! Parentheses and indentation.

/// The expression in a form that can stand beside any operator, or before a `.`.
pub fn enclosed(expression: String) -> String {
    let mut depth = 0;
    let has_operator = expression.chars().any(|it| {
        depth += i32::from("([{".contains(it)) - i32::from(")]}".contains(it));
        depth == 0 && it == ' '
    });
    if has_operator || expression.starts_with(['-', '!', '*', '{']) {
        format!("({expression})")
    } else {
        expression
    }
}

pub fn on_one_line(code: &str) -> String {
    code.replace('\n', " ")
}

pub fn mentions(code: &str, name: &str) -> bool {
    code.split(|it: char| !it.is_alphanumeric()).any(|word| word == name)
}

pub fn indented(code: &str) -> String {
    let (mut depth, mut lines) = (0, String::new());
    for line in code.lines() {
        depth -= usize::from(line.starts_with('}'));
        lines += &format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    lines
}
