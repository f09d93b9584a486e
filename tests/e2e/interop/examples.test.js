import { testExamples } from "../support/examples.js";
import { NEEDS_PROGRAMS } from "../support/programs.js";

const interpreter = `${process.env.TRESTLE_INTEROP_BIN}/python`;
testExamples({ language: "python", interpreter, suffix: ".py" }, NEEDS_PROGRAMS);
