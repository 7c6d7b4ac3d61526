// A reporter for `node --test`.
const { existsSync, readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { describe, sessionOf } = require("./report.cjs");

/**
 * @typedef {{type?: string, error?: {failureType?: string, cause?: unknown}}} Details
 * @typedef {{name: string, nesting: number, file?: string, message?: string, skip?: unknown, todo?: unknown, details?: Details}} Data
 */

const session = sessionOf("node --test");

/** @param {Data} data */
function fileOf({ file = "" }) {
	return file.startsWith("file:") ? fileURLToPath(file) : file && resolve(file);
}

/**
 * @param {Data} data
 * @param {string[]} groups
 * @param {string} printed What its file wrote to standard error.
 */
function report(data, groups, printed) {
	const file = fileOf(data);
	const error = data.details?.error;
	const titles = [...groups.slice(0, data.nesting), data.name];
	if (data.nesting === 0 && resolve(data.name) === file) {
		// A file that declared no test, or that crashed, stands as one itself.
		const failure = printed.includes("AssertionError") ? "failed" : "unloaded";
		const asserts = existsSync(file) && /assert|throw|expect|should/.test(readFileSync(file, "utf8"));
		const success = asserts ? "passed" : "skipped";
		session.test(file, [], error ? failure : success, error ? printed : "");
	} else if (data.details?.type === "suite") {
		if (error && error.failureType !== "subtestsFailed") session.test(file, titles, "unloaded", describe(error.cause));
	} else if (data.skip !== undefined || data.todo !== undefined) {
		session.test(file, titles, "skipped");
	} else {
		session.test(file, titles, error ? "failed" : "passed", error ? describe(error.cause ?? error) : "");
	}
}

/** @param {AsyncIterable<{type: string, data: Data}>} events */
module.exports = async function* reporter(events) {
	session.isWhole = false;
	/** @type {string[]} */
	const groups = [];
	/** @type {Map<string, string>} */
	const printed = new Map();
	for await (const { type, data } of events) {
		if (type === "test:start") groups[data.nesting] = data.name;
		if (type === "test:stderr")
			printed.set(fileOf(data), `${printed.get(fileOf(data)) ?? ""}${data.message}`.slice(-8000));
		if (type === "test:pass" || type === "test:fail") report(data, groups, printed.get(fileOf(data)) ?? "");
	}
	session.isWhole = true;
	yield "";
};
