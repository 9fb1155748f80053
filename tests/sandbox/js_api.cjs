// Alfresco's own client uses the sandbox at the given URL, and prints what it saw.
const { AlfrescoApi, NodesApi, SearchApi, TypesApi, UploadApi } = require("@alfresco/js-api");

async function main(hostEcm) {
  const api = new AlfrescoApi({ hostEcm, provider: "ECM" });
  await api.login("ann", "ann");
  const file = new File(["Hello"], "note.txt");
  const { entry } = await new UploadApi(api).uploadFile(file, "Inbox", "-shared-");
  const nodes = new NodesApi(api);
  await nodes.updateNode(entry.id, { properties: { "cm:title": "From JavaScript" } });
  const hits = await new SearchApi(api).search({ query: { query: "cm:title:javascript" } });
  const node = (await nodes.getNode(entry.id, { include: ["path"] })).entry;
  const type = (await new TypesApi(api).getType(node.nodeType)).entry;
  await api.logout();
  console.log(
    JSON.stringify({
      found: hits.list.entries.map((hit) => hit.entry.name),
      title: node.properties["cm:title"],
      path: node.path.name,
      modified: node.modifiedAt,
      type: type.title,
    }),
  );
}

main(process.argv[2]).catch((error) => {
  console.error(error);
  process.exit(1);
});
