import { testExamples } from "./support/examples.js";

testExamples({ language: "javascript", interpreter: process.execPath, suffix: ".js" });
