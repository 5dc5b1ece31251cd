//! Text in columns.

/// The first column is aligned left, and the others right.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            match (column, width(column).unwrap_or(0)) {
                (0, width) => format!("  {cell:<width$}"),
                (_, width) => format!("  {cell:>width$}"),
            }
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A square of `cell(row, column)`, with `names` along both sides.
pub fn matrix(names: &[String], cell: impl Fn(usize, usize) -> String) -> String {
    let mut rows = vec![[&["from \\ to".to_owned()], names].concat()];
    for (row, name) in names.iter().enumerate() {
        rows.push(
            [name.clone()]
                .into_iter()
                .chain((0..names.len()).map(|column| cell(row, column)))
                .collect(),
        );
    }
    table(&rows)
}
