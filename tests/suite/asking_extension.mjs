// A user's pi extension whose command asks in each kind of dialog, and then gives the model work.
export default function asking(pi) {
	pi.registerCommand("boom", {
		handler: async () => {
			throw new Error("kaboom");
		},
	});
	pi.registerCommand("ship", {
		description: "Ship a release",
		handler: async (words, context) => {
			const kind = await context.ui.select("Which kind?", ["major", "minor"]);
			const isSure = await context.ui.confirm("Really ship?", "It cannot be taken back.");
			const name = await context.ui.input("Its name?", "such as Otter");
			context.ui.notify(`Shipping ${words}`, "info");
			pi.sendUserMessage(`Announce ${kind} ${isSure} ${name}`);
		},
	});
}
