//! The model that is downloaded.

use wgweave_models::{CONFIG, Model, Published, TOKENIZER, WEIGHTS};

use crate::chat::GENERATION_CONFIG;
use crate::template::TOKENIZER_CONFIG;

/// SmolLM2-135M-Instruct.
pub const PUBLISHED: Model = Model {
    name: "HuggingFaceTB/SmolLM2-135M-Instruct",
    revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    files: &[
        Published {
            name: CONFIG,
            bytes: 861,
            sha256: "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
        },
        Published {
            name: GENERATION_CONFIG,
            bytes: 132,
            sha256: "87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013",
        },
        Published {
            name: TOKENIZER_CONFIG,
            bytes: 3764,
            sha256: "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
        },
        Published {
            name: TOKENIZER,
            bytes: 2_104_556,
            sha256: "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
        },
        Published {
            name: WEIGHTS,
            bytes: 269_060_552,
            sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
        },
    ],
};
