// Starts Swagger UI on the service's OpenAPI document.

const root = new URL(".", location.href);
const spec = await (await fetch(new URL("openapi.json", root))).json();

window.SwaggerUIBundle({
  dom_id: "#reference",
  // Without a server, "Try it out" would leave out a proxy's path prefix.
  spec: { ...spec, servers: [{ url: root.href.slice(0, -1) }] },
  deepLinking: true,
  // Drawing every schema takes seconds, and each operation shows its own.
  defaultModelsExpandDepth: 0,
  showExtensions: true,
  // Its default is a service on another host.
  validatorUrl: null,
});
