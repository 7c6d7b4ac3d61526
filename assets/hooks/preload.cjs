// Loaded by every Node that a check starts. It gives a test runner our reporter beside its usual one.
const { realpathSync } = require("node:fs");
const { join } = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { INSIDE, asPattern, only, sessionOf } = require("./report.cjs");

function programFile() {
	try {
		return realpathSync(process.argv[1]);
	} catch {
		return "";
	}
}

/** @param {string} flag */
function isGiven(flag) {
	return process.argv.some((word) => word === flag || word.startsWith(`${flag}=`));
}

/** @param {string[]} words */
function addArguments(words) {
	const end = process.argv.indexOf("--");
	process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

/**
 * Neither runner can be told exact names for each file, so whole files are chosen.
 * @param {(file: string) => string} asFilter
 */
function chooseFiles(asFilter) {
	const files = [...new Set(only().map((test) => test.file))];
	if (files.length === 0) return;
	if (!isGiven("--passWithNoTests")) addArguments(["--passWithNoTests"]);
	addArguments(files.map(asFilter));
}

/**
 * @param {string} runner
 * @param {string} flag
 * @param {string} file
 */
function addReporter(runner, flag, file) {
	sessionOf(runner);
	if (!isGiven(flag)) addArguments([`${flag}=default`]);
	addArguments([`${flag}=${join(__dirname, file)}`]);
}

function start() {
	const program = programFile();
	const mocha = /^(.*\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/.exec(program);
	if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(program)) {
		chooseFiles(asPattern);
		addReporter("jest", "--reporters", "jest.cjs");
		// Jest's idea of what a change affects leaves out data files, and a scratch copy has no git.
		if (!isGiven("--all")) addArguments(["--all"]);
	} else if (program.endsWith("/vitest/vitest.mjs")) {
		if (["bench", "list", "init"].includes(process.argv[2])) return;
		addReporter("vitest", "--reporter", "node_modules/devdeck-vitest.cjs");
		chooseFiles((file) => file);
	} else if (mocha) {
		require("./mocha.cjs").watch(mocha[1]);
	} else {
		// Our `node` took itself off the path. A script that npm starts may set NODE_OPTIONS, and needs it again.
		const shims = join(__dirname, "bin");
		const path = process.env.PATH ?? "";
		if (!path.split(":").includes(shims)) process.env.PATH = `${shims}:${path}`;
	}
}

if (isMainThread && !process.env[INSIDE]) start();
