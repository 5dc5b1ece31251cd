//! Runs `pytorch.py`, which the binary carries, and collects its samples.

use std::process::{Command, Stdio};

use crate::measure::{Outcome, Results, TINY, Work};

pub fn run(python: &str, results: &mut Results) -> Outcome {
    let sizes = results.sizes;
    let numbers = [
        TINY,
        sizes.demo_len,
        sizes.demo_additions,
        sizes.launches,
        sizes.round_trips,
        sizes.large_len,
        sizes.large_additions,
        sizes.samples,
        sizes.warm_up.as_millis() as usize,
    ];
    let output = Command::new(python)
        .args(["-c", include_str!("pytorch.py")])
        .args(numbers.map(|number| number.to_string()))
        .args(results.wanted.iter().map(|work| format!("{work:?}")))
        .stderr(Stdio::inherit())
        .output();
    let Some(output) = output.ok().filter(|output| output.status.success()) else {
        return Err(format!(
            "`{python}` could not run PyTorch with CUDA; see --python and --no-pytorch"
        )
        .into());
    };
    for line in String::from_utf8(output.stdout)?.lines() {
        let mut fields = line.split('\t');
        let name = fields.next();
        match Work::ALL
            .into_iter()
            .find(|work| Some(&format!("{work:?}")[..]) == name)
            .zip(fields.next())
        {
            Some((work, way)) => {
                results.add(work, way, fields.map(str::parse).collect::<Result<_, _>>()?)
            }
            None => println!("{line}"),
        }
    }
    Ok(())
}
