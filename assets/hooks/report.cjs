// What devdeck asks of a check, and the report that goes back. Both are files in this folder.
const { appendFileSync, readFileSync } = require("node:fs");
const { join } = require("node:path");

// Set while tests run, so that a runner which they start themselves reports nothing.
const INSIDE = "DEVDECK_IN_TESTS";
const { stringify } = JSON;

/** @param {string} name */
function asked(name) {
	try {
		return readFileSync(join(__dirname, name), "utf8").split("\n").filter(Boolean);
	} catch {
		return [];
	}
}

/** @param {Record<string, unknown>} fields */
function write(fields) {
	try {
		appendFileSync(join(__dirname, "report"), `${stringify(fields)}\n`);
	} catch {
		// The report then lacks its end, which devdeck notices.
	}
}

/** One run of a test runner, which lasts until its process exits. */
class Session {
	/** @param {string} runner */
	constructor(runner) {
		// A runner that finds no test never starts its reporters.
		this.isWhole = true;
		this.failures = 0;
		process.env[INSIDE] = "1";
		write({ kind: "begin", runner });

		process.on("exit", () => write({ kind: "end", is_whole: this.isWhole }));
		this.forgiveAtExit();
	}

	/** Has the rest of the command run after failed tests. The runners set their code in listeners of their own. */
	forgiveAtExit() {
		/** @type {any} */
		const emitter = process;
		const emit = emitter.emit;
		emitter.emit = (/** @type {string} */ event, /** @type {unknown[]} */ ...rest) => {
			const result = emit.call(process, event, ...rest);
			if (event === "exit" && this.isWhole && this.failures > 0) {
				write({ kind: "forgiven" });
				process.exitCode = 0;
			}
			return result;
		};
	}

	/**
	 * @param {string | undefined} file
	 * @param {string[]} titles The test's own comes last.
	 * @param {"passed" | "failed" | "skipped" | "unloaded"} status
	 */
	test(file, titles, status, output = "") {
		if (status === "failed" || status === "unloaded") this.failures += 1;
		const shown = output.length > 16000 ? `${output.slice(0, 8000)}\n...\n${output.slice(-8000)}` : output;
		write({ kind: "test", file: file ?? "", name: titles.join(" › "), status, output: shown });
	}
}

/** The tests that are to run, if not all are. */
function only() {
	return asked("only").map((line) => {
		const tab = line.indexOf("\t");
		return { file: line.slice(0, tab), name: line.slice(tab + 1) };
	});
}

/** @param {any} error */
function describe(error) {
	const message = String(error?.message ?? error);
	const stack = String(error?.stack ?? "");
	return [stack.includes(message) ? "" : message, stack, error?.diff ?? ""].filter(Boolean).join("\n");
}

/** @param {string} text */
function asPattern(text) {
	return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}

/**
 * Vitest loads a reporter anew, with a copy of this module, so the session is kept on `process`.
 * @param {string} runner
 * @returns {Session}
 */
function sessionOf(runner) {
	/** @type {any} */
	const holder = process;
	const key = Symbol.for("devdeck.session");
	if (!holder[key]) holder[key] = new Session(runner);
	return holder[key];
}

module.exports = { INSIDE, asPattern, describe, only, sessionOf };
