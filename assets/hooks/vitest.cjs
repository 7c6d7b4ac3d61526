// A reporter for Vitest.
const { describe, sessionOf } = require("./report.cjs");

/**
 * @typedef {{name: string, tasks?: Task[], result?: {state: string, errors?: unknown[]}}} Task
 * @typedef {Task & {filepath: string}} File
 */

module.exports = class Reporter {
	constructor() {
		this.session = sessionOf("vitest");
		this.session.isWhole = false;
		/** @type {Set<File>} */
		this.reported = new Set();
	}

	/**
	 * @param {string} file
	 * @param {Task} task
	 * @param {string[]} titles
	 */
	report(file, task, titles) {
		const output = (task.result?.errors ?? []).map(describe).join("\n");
		const state = task.result?.state;
		if (!task.tasks) {
			if (state === "fail") this.session.test(file, titles, "failed", output);
			else this.session.test(file, titles, state === "pass" ? "passed" : "skipped");
			return;
		}
		if (output && state === "fail") this.session.test(file, titles, "unloaded", output);
		for (const inner of task.tasks) this.report(file, inner, [...titles, inner.name]);
	}

	/** @param {{task: File}} module */
	onTestModuleEnd({ task }) {
		if (this.reported.has(task)) return;
		this.reported.add(task);
		this.report(task.filepath, task, []);
	}

	/**
	 * @param {{task: File}[]} modules
	 * @param {unknown[]} errors Those outside any test.
	 * @param {string} [reason]
	 */
	onTestRunEnd(modules, errors, reason) {
		for (const module of modules) this.onTestModuleEnd(module);
		const hidesErrors = errors.length > 0 && this.session.failures > 0;
		this.session.isWhole = reason !== "interrupted" && !hidesErrors;
	}

	/**
	 * Before version 3, this is all that Vitest calls.
	 * @param {File[]} files
	 * @param {unknown[]} errors
	 */
	onFinished(files = [], errors = []) {
		if (this.reported.size > 0) return;
		const modules = files.map((task) => ({ task }));
		this.onTestRunEnd(modules, errors);
	}
};
