// Each address, with its view and the least role that may see it. The first that fits is taken.

/** @type {import("./router.js").Route[]} */
export const ROUTES = [
  { path: "ask", role: "member", load: () => import("../views/ask/ask.js") },
  { path: "jobs", load: () => import("../views/jobs/jobs.js") },
  { path: "jobs/:id", load: () => import("../views/job/job.js") },
  { path: "jobs/:id/trace", load: () => import("../views/trace/trace.js") },
  { path: "saved", load: () => import("../views/saved/saved-questions.js") },
  { path: "saved/:id", load: () => import("../views/saved/saved-question.js") },
  { path: "datasets", load: () => import("../views/datasets/datasets.js") },
  { path: "datasets/new", role: "member", load: () => import("../views/datasets/creating.js") },
  { path: "datasets/:id", load: () => import("../views/datasets/dataset.js") },
  { path: "datasets/:id/draft", role: "admin", load: () => import("../views/datasets/draft.js") },
  { path: "tables", load: () => import("../views/tables/tables.js") },
  { path: "tables/:id", load: () => import("../views/tables/table.js") },
  { path: "review", role: "admin", load: () => import("../views/review/review.js") },
  { path: "sources", role: "admin", load: () => import("../views/sources/sources.js") },
  { path: "skills", role: "admin", load: () => import("../views/skills/skills.js") },
  { path: "skills/search", role: "admin", load: () => import("../views/skills/retrieval.js") },
  { path: "skills/:id", role: "admin", load: () => import("../views/skills/skill.js") },
  { path: "critiques", role: "admin", load: () => import("../views/critiques/critiques.js") },
  { path: "keys", role: "admin", load: () => import("../views/keys/keys.js") },
  { path: "queue", role: "admin", load: () => import("../views/queue/queue.js") },
];
