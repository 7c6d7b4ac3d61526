// Mocha takes only one reporter, so its runner is listened to instead.
const { asPattern, describe, only, sessionOf } = require("./report.cjs");

/** @typedef {{file?: string, type?: string, titlePath(): string[]}} Runnable */

/** @typedef {{suites: Suite[], bail(on: boolean): void}} Suite */

/**
 * One red test must not hide the others. Each suite has its own copy of the setting.
 * @param {Suite} suite
 */
function goOn(suite) {
	suite.bail(false);
	suite.suites.forEach(goOn);
}

/** @param {any} runner */
function listen(runner) {
	const session = sessionOf("mocha");
	session.isWhole = false;
	const titles = only().map((test) => asPattern(test.name.split(" › ").join(" ")));
	if (titles.length > 0) runner.grep(new RegExp(`^(${titles.join("|")})$`), false);
	// Workers read the setting for themselves.
	const stopsEarly = runner.isParallelMode?.() && runner.suite.bail();
	goOn(runner.suite);
	// A suite can also ask for it while it runs.
	runner.on("fail", () => goOn(runner.suite));
	runner.on("pass", (/** @type {Runnable} */ test) => session.test(test.file, test.titlePath(), "passed"));
	runner.on("pending", (/** @type {Runnable} */ test) => session.test(test.file, test.titlePath(), "skipped"));
	runner.on("fail", (/** @type {Runnable} */ test, /** @type {unknown} */ error) => {
		session.test(test.file, test.titlePath(), test.type === "hook" ? "unloaded" : "failed", describe(error));
	});
	runner.on("end", () => {
		session.isWhole = !runner._abort && !(stopsEarly && session.failures > 0);
	});
}

/** @param {string} folder Where the Mocha that is starting is installed. */
function watch(folder) {
	const loaded = require(folder);
	const { Runner, Suite } = loaded.default ?? loaded;
	// A forgotten `.only` would hide the other tests, without even counting them as skipped.
	Suite.prototype.hasOnly = () => false;
	const { prototype } = Runner;
	const emit = prototype.emit;
	let isFirst = true;
	prototype.emit = function (/** @type {string} */ event, /** @type {unknown[]} */ ...rest) {
		if (event === "start" && isFirst) {
			isFirst = false;
			listen(this);
		}
		return emit.call(this, event, ...rest);
	};
}

module.exports = { watch };
