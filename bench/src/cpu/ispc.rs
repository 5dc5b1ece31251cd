//! Runs the functions of `everyday.ispc` on rayon's threads.

use std::path::Path;

use libloading::Library;
use rayon::prelude::*;

use crate::Outcome;
use crate::case::{Case, Data, Input};

/// The columns, the row and the size; then `x`, `y`, `starts`, `columns` and the output.
type Function = unsafe extern "C" fn(
    i32,
    i32,
    i32,
    i32,
    *const u32,
    *const u32,
    *const u32,
    *const u32,
    *mut u32,
);

/// The invocations of one task, where the grid is one row.
const TASK: usize = 256;

pub struct Ispc(Library);

impl Ispc {
    pub fn load(path: &Path) -> Outcome<Self> {
        let path = std::path::absolute(path)?;
        // SAFETY: the user names a library from `bench/build-ispc`, which runs nothing as it loads.
        let library = unsafe { Library::new(&path) };
        Ok(Self(library.map_err(|error| format!("{error}; `bench/build-ispc` makes the library"))?))
    }

    /// # Safety
    ///
    /// The case must be one whose kernel stays within `data`'s arrays.
    pub unsafe fn launch(&self, case: &Case, data: &Data, output: &mut [u32]) -> Outcome {
        // SAFETY: every function of `everyday.ispc` has this type.
        let function = *unsafe { self.0.get::<Function>(case.name.as_bytes()) }?;
        let [x, y, starts, columns] = ["x", "y", "starts", "columns"]
            .map(|name| data.0.iter().find(|it| it.0 == name).map_or(&[][..], |it| &it.1));
        let [width, height, _] = case.threads;
        let size = match case.inputs.first() {
            Some(&Input::Usize(size)) => size as i32,
            Some(&Input::I32(size)) => size,
            _ => width as i32,
        };
        let task = if height == 1 { TASK } else { width };
        output.par_chunks_mut(task).enumerate().with_max_len(1).for_each(|(number, part)| {
            let (row, first) = (number * task / width, number * task % width);
            let (end, output) = (first + part.len(), part.as_mut_ptr().wrapping_sub(number * task));
            let [x, y, starts, columns] = [x, y, starts, columns].map(<[u32]>::as_ptr);
            // SAFETY: it writes the elements of `part` alone, and the caller vouches for its reads.
            unsafe {
                function(first as i32, end as i32, row as i32, size, x, y, starts, columns, output);
            }
        });
        Ok(())
    }
}
