// A reporter for Jest.
const { sessionOf } = require("./report.cjs");

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string, failureMessages: string[]}} Assertion
 * @typedef {{testFilePath: string, testResults: Assertion[], testExecError?: unknown, failureMessage?: string}} FileResult
 */

module.exports = class Reporter {
	constructor() {
		this.session = sessionOf("jest");
		this.files = 0;
	}

	onRunStart() {
		this.session.isWhole = false;
	}

	/**
	 * @param {unknown} _test
	 * @param {FileResult} result
	 */
	onTestResult(_test, result) {
		this.files += 1;
		for (const { ancestorTitles, title, status, failureMessages } of result.testResults) {
			const ours = status === "passed" || status === "failed" ? status : "skipped";
			this.session.test(result.testFilePath, [...ancestorTitles, title], ours, failureMessages.join("\n"));
		}
		if (result.testExecError) this.session.test(result.testFilePath, [], "unloaded", result.failureMessage ?? "");
	}

	/**
	 * @param {unknown} _contexts
	 * @param {{numTotalTestSuites: number}} all
	 */
	onRunComplete(_contexts, all) {
		this.session.isWhole = this.files >= all.numTotalTestSuites;
	}
};
