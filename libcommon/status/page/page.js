// The status page. Whatever comes from a job enters the document as a text node, never as markup.
"use strict";

/**
 * @typedef {{tasks: number, finished: number, running: number, fraction: number}} Phase
 * @typedef {[name: string, state: string, host: string, start: number, milliseconds: number, isBackup: boolean]} AttemptRow
 * @typedef {{job: string, state: string, cause: string, started: number, ended: number,
 *   map: Phase, reduce: Phase, failed_attempts: number, options: [string, string][],
 *   counters: Record<string, Record<string, number>>, largest_keys: {key: string, records: number}[],
 *   partitions: {partition: number, count: number, records: number, bytes: number}[],
 *   failures: {attempt: string, cause: string, log: string}[], attempts: AttemptRow[]}} Job
 * @typedef {{job: string, name: string, user: string, state: string, queue: string, priority: string,
 *   slots: number, submitted: number, map: Phase, reduce: Phase}} Listed
 * @typedef {{policy: string, jobs: Listed[],
 *   queues: {queue: string, jobs: number, slots: number, share: number}[],
 *   workers: {worker: string, slots: number, taken: number, memory: number}[]}} Pool
 * @typedef {{row: AttemptRow, kind: string, start: number, end: number}} Span
 * @typedef {{label: string, spans: Span[]}} Lane
 * @typedef {Node | string} Content
 */

// In the order of painting, so that the rare kinds lie on top.
const KINDS = ["map", "reduce", "killed", "straggler", "retry", "backup", "failed"];
const JOBS_SHOWN = 200;
const PARTITIONS_SHOWN = 8;

/** @type {(tag: string, className: string, ...children: Content[]) => HTMLElement} */
function make(tag, className, ...children) {
	const element = document.createElement(tag);
	element.className = className;
	element.append(...children);
	return element;
}

/** @type {(title: string, className: string, ...children: Content[]) => HTMLElement} */
const card = (title, className, ...children) => make("section", className, make("h2", "", title), ...children);
/** @type {(state: string) => HTMLElement} */
const badge = (state) => make("span", `state ${state}`, state);
/** @type {(n: number) => string} */
const count = (n) => n.toLocaleString("en");
/** @type {(seconds: number) => string} */
const date = (seconds) => new Date(seconds * 1000).toLocaleString();

/** @type {(milliseconds: number) => string} */
function duration(milliseconds) {
	const seconds = milliseconds / 1000;
	if (seconds < 120) return `${+seconds.toPrecision(3)} s`;
	return seconds < 7200 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}

/** @type {(bytes: number) => string} */
function size(bytes) {
	const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
	return `${+(bytes / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {(fraction: number, colour: string) => HTMLElement} */
function bar(fraction, colour) {
	const filled = make("div", "");
	filled.style.width = `${100 * (fraction || 0)}%`;
	filled.style.background = `var(--${colour})`;
	return make("div", "bar", filled);
}

/**
 * A heading that starts with # is that of a column of numbers.
 * @type {(headings: string[], rows: (Content | number)[][]) => HTMLElement}
 */
function table(headings, rows) {
	if (rows.length === 0) return make("p", "", "None.");
	/** @type {(tag: string, cells: (Content | number)[]) => HTMLElement} */
	const row = (tag, cells) => make("tr", "", ...cells.map((cell, i) =>
		make(tag, headings[i].startsWith("#") ? "number" : "", typeof cell === "number" ? count(cell) : cell)));
	return make("table", "", row("th", headings.map((heading) => heading.replace("#", ""))), ...rows.map((cells) => row("td", cells)));
}

/**
 * A straggler takes over twice as long as its phase's median, and half a second more.
 * @type {(rows: AttemptRow[], phase: string) => number}
 */
function stragglerLimit(rows, phase) {
	const times = Float64Array.from(rows.filter((row) => row[0].startsWith(phase) && row[1] === "committed"), (row) => row[4]).sort();
	return times.length > 0 ? 2 * times[(times.length - 1) >> 1] + 500 : Infinity;
}

/**
 * The rows are in order of task and number.
 * @type {(rows: AttemptRow[]) => Span[]}
 */
function classify(rows) {
	const limits = { map: stragglerLimit(rows, "map"), reduce: stragglerLimit(rows, "reduce") };
	let lastTask = "";
	return rows.filter((row) => row[3] > 0).map((row) => {
		const [name, state, , start, milliseconds, isBackup] = row;
		const task = name.slice(0, name.indexOf("."));
		const phase = name.startsWith("map") ? "map" : "reduce";
		/** @type {string} */
		let kind = phase;
		if (state === "failed") kind = "failed";
		else if (task === lastTask) kind = isBackup ? "backup" : "retry";
		else if (milliseconds > limits[phase]) kind = "straggler";
		else if (state !== "committed" && state !== "running") kind = "killed";
		lastTask = task;
		return { row, kind, start, end: start + milliseconds };
	});
}

/**
 * Each attempt takes the first of its machine's slots that is free.
 * @type {(spans: Span[]) => Lane[]}
 */
function layOut(spans) {
	/** @type {Map<string, Lane[]>} */
	const hosts = new Map();
	for (const span of [...spans].sort((a, b) => a.start - b.start)) {
		const host = span.row[2] || "slot";
		const lanes = hosts.get(host) ?? [];
		const free = lanes.find((lane) => lane.spans[lane.spans.length - 1].end <= span.start + 1);
		if (free) free.spans.push(span);
		else lanes.push({ label: `${host} ${lanes.length + 1}`, spans: [span] });
		hosts.set(host, lanes);
	}
	return [...hosts].sort(([a], [b]) => a.localeCompare(b)).flatMap(([, lanes]) => lanes);
}

/**
 * On a canvas, since a job may have more attempts than a document can have elements.
 * @type {(canvas: HTMLCanvasElement, caption: HTMLElement, spans: Span[]) => void}
 */
function drawTimeline(canvas, caption, spans) {
	const lanes = layOut(spans);
	const first = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
	const whole = spans.reduce((most, span) => Math.max(most, span.end - first), 1);
	const pitch = Math.max(Math.min(26, 520 / lanes.length), Math.min(3, 8000 / lanes.length));
	const [left, width, bottom] = [100, canvas.clientWidth, pitch * lanes.length];
	const scale = (width - left - 24) / whole;
	const colours = getComputedStyle(canvas);
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	/** @type {(name: string) => void} */
	const dip = (name) => { pen.fillStyle = colours.getPropertyValue(`--${name}`); };
	/** @type {(span: Span) => number} */
	const length = (span) => Math.max((span.end - span.start) * scale - 1, KINDS.indexOf(span.kind) > 2 ? 3 : 1);

	canvas.width = width * devicePixelRatio;
	canvas.height = (bottom + 22) * devicePixelRatio;
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = "12px system-ui, sans-serif";
	pen.textBaseline = "middle";
	dip("faint");
	lanes.forEach((lane, i) => i % Math.ceil(14 / pitch) === 0 && pen.fillText(lane.label, 0, i * pitch + Math.max(pitch / 2, 6), left - 8));
	const unit = 10 ** Math.floor(Math.log10(whole / 4));
	const step = unit * ([1, 2, 5].find((factor) => whole / (unit * factor) <= 10) ?? 10);
	pen.textAlign = "center";
	for (let time = 0; time <= whole; time += step) {
		dip("line");
		pen.fillRect(left + time * scale, 0, 1, bottom + 4);
		dip("faint");
		pen.fillText(duration(time), left + time * scale, bottom + 14);
	}
	for (const kind of KINDS) {
		dip(kind);
		lanes.forEach((lane, i) => lane.spans.forEach((span) =>
			span.kind === kind && pen.fillRect(left + (span.start - first) * scale, (i + 0.1) * pitch, length(span), 0.8 * pitch)));
	}
	canvas.onmousemove = (event) => {
		const time = first + (event.offsetX - left) / scale;
		const span = lanes[Math.floor(event.offsetY / pitch)]?.spans.find((s) => s.start <= time && time <= s.start + (length(s) + 1) / scale);
		if (span) caption.textContent = `${span.row[0]}: ${span.row[1]}, ${duration(span.row[4])}, from ${duration(span.start - first)}`;
	};
}

/** @type {(job: Job) => [HTMLElement, () => void]} */
function timeline(job) {
	const spans = classify(job.attempts);
	const canvas = document.createElement("canvas");
	const caption = make("p", "", spans.length > 0 ? "Point at an attempt to name it." : "No attempt has been timed.");
	const legend = KINDS.map((kind) => {
		const swatch = make("i", "");
		swatch.style.background = `var(--${kind})`;
		return make("span", "", swatch, `${kind} ${count(spans.filter((span) => span.kind === kind).length)}`);
	});
	if (spans.length === 0) return [card("Attempts by slot", "wide", caption), () => {}];
	return [card("Attempts by slot", "wide", make("div", "legend", ...legend), canvas, caption), () => drawTimeline(canvas, caption, spans)];
}

/** @type {(name: string, phase: Phase) => HTMLElement} */
const phaseCard = (name, phase) => card(name, "",
	make("div", "big", `${Math.floor(100 * phase.fraction)}%`), bar(phase.fraction, name),
	make("p", "", `${count(phase.finished)} of ${count(phase.tasks)} tasks, ${count(phase.running)} running`));

/** @type {(job: Job) => HTMLElement[]} */
function skewCards(job) {
	const largest = [...job.partitions].sort((a, b) => b.bytes - a.bytes).slice(0, PARTITIONS_SHOWN);
	return [
		card(`Largest of ${count(job.partitions.reduce((sum, p) => sum + p.count, 0))} partitions`, "", table(["Partition", "", "#Records", "#Size"],
			largest.map((p) => [p.count > 1 ? `${p.partition} to ${p.partition + p.count - 1}` : `${p.partition}`,
				bar(p.bytes / largest[0].bytes, "reduce"), p.records, size(p.bytes)]))),
		card("Largest keys", "", table(["Key", "", "#Records"],
			job.largest_keys.map((k) => [make("code", "", k.key), bar(k.records / job.largest_keys[0].records, "reduce"), k.records]))),
	];
}

/** @type {(job: Job) => HTMLElement} */
const failuresCard = (job) => card(
	`Failures: ${job.failures.length < job.failed_attempts ? `the first ${job.failures.length} of ` : ""}${count(job.failed_attempts)}`, "wide",
	...job.failures.flatMap((f) => [make("h3", "", `${f.attempt}: ${f.cause}`), f.log ? make("pre", "", f.log) : ""]));

/** @type {(...children: Content[]) => void} */
const show = (...children) => document.querySelector("main")?.replaceChildren(...children);

/** @type {(job: Job) => void} */
function showJob(job) {
	const [attempts, draw] = timeline(job);
	const counters = Object.entries(job.counters).flatMap(([group, named]) =>
		Object.entries(named).map(([name, value]) => [group === "mr" ? name : `${group}: ${name}`, value]));
	const took = job.ended > 0 ? `, took ${duration(1000 * (job.ended - job.started))}` : "";

	document.title = `${job.job} ${job.state} - mr`;
	show(
		make("header", "", make("h1", "", `Job ${job.job}`, badge(job.state)),
			make("p", "", job.started > 0 ? `Started ${date(job.started)}${took}` : "Not started"), make("p", "", job.cause)),
		phaseCard("map", job.map), phaseCard("reduce", job.reduce), attempts,
		job.failed_attempts > 0 ? failuresCard(job) : "", ...skewCards(job),
		card("Counters", "", table(["Counter", "#Value"], counters)),
		card("Command", "", table(["Option", "Value"], job.options.map(([name, value]) => [name, make("code", "", value)]))));
	draw();
	window.onresize = draw;
}

/** @type {(job: Listed) => (Content | number)[]} */
function jobRow(job) {
	const link = make("a", "", make("code", "", job.job));
	link.setAttribute("href", `#${job.job}`);
	return [link, job.name, badge(job.state), job.user, job.queue, job.priority, bar(job.map.fraction, "map"), bar(job.reduce.fraction, "reduce"), job.slots, date(job.submitted)];
}

/** @type {(pool: Pool) => void} */
function showPool(pool) {
	/** @type {(state: string) => Listed[]} */
	const inState = (state) => pool.jobs.filter((job) => job.state === state);
	const [running, queued] = [inState("running"), inState("queued")];
	const ended = pool.jobs.filter((job) => job.state !== "running" && job.state !== "queued").reverse();
	const slots = pool.workers.reduce((sum, worker) => sum + worker.slots, 0);
	/** @type {(title: string, jobs: Listed[]) => HTMLElement} */
	const jobsCard = (title, jobs) => card(title, "wide",
		table(["Job", "Name", "State", "User", "Queue", "Priority", "Map", "Reduce", "#Slots", "Submitted"], jobs.slice(0, JOBS_SHOWN).map(jobRow)),
		jobs.length > JOBS_SHOWN ? make("p", "", `mr-job list shows the other ${count(jobs.length - JOBS_SHOWN)}.`) : "");

	document.title = "mr";
	window.onresize = null;
	show(
		make("header", "", make("h1", "", `${count(running.length)} running, ${count(queued.length)} queued`), make("p", "", `${count(slots)} slots under the ${pool.policy} policy`)),
		card("Queues", "", table(["Queue", "", "#Slots", "#Share", "#Jobs"], pool.queues.map((q) => [q.queue, bar(q.slots / slots, "map"), q.slots, q.share, q.jobs]))),
		card("Workers", "", table(["Worker", "", "#Taken", "#Slots", "#Memory"], pool.workers.map((w) => [w.worker, bar(w.taken / w.slots, "map"), w.taken, w.slots, size(w.memory)]))),
		jobsCard("Jobs", [...running, ...queued]), jobsCard("History", ended));
}

/** @type {(isPool: boolean) => void} */
function follow(isPool) {
	const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
	let round = 0;
	let shown = "";

	async function refresh() {
		const [ours, began, id] = [++round, performance.now(), location.hash.slice(1)];
		const wantsPool = isPool && id === "";
		try {
			const answer = await fetch(`${wantsPool ? "pool" : "job"}.json${location.search}&job=${encodeURIComponent(id)}`);
			const text = await answer.text();
			if (ours !== round) return;
			notice.textContent = answer.ok ? "" : text;
			if (answer.ok && text !== shown) (wantsPool ? showPool : showJob)(JSON.parse((shown = text)));
		} catch {
			notice.textContent = "The master does not answer. These are its last figures.";
		}
		// A large job is asked for less often.
		setTimeout(() => ours === round && refresh(), Math.max(1000, 10 * (performance.now() - began)));
	}
	window.onhashchange = refresh;
	refresh();
}

/** @type {Job | "pool" | "job"} */
const source = JSON.parse(document.getElementById("source")?.textContent ?? "");
if (typeof source === "string") follow(source === "pool");
else showJob(source);
