//! Text in columns.

/// The first column is aligned left, and the others right.
pub fn table(rows: &[Vec<String>]) -> String {
    aligned(rows, 1)
}

/// Every column is aligned left.
pub fn table_of_words(rows: &[Vec<String>]) -> String {
    aligned(rows, usize::MAX)
}

fn aligned(rows: &[Vec<String>], left_columns: usize) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                match column < left_columns {
                    true => format!("  {cell:<width$}"),
                    false => format!("  {cell:>width$}"),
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
