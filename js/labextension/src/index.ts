// Opens a profile in a console. A console has a kernel and shows widgets, and unlike a notebook it is no file.
import { ILabShell, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ConsolePanel } from "@jupyterlab/console";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { LabIcon } from "@jupyterlab/ui-components";
import { OPEN_EXAMPLE, openFile } from "./code";
import { HandOverFactory, pathOnlyModel } from "./documents";

const OPEN = "tfprof-widgets:open";
const EXAMPLE = "tfprof-widgets:example";
const FILE_TYPE = "xplane";

const icon = new LabIcon({
  name: "tfprof-widgets:icon",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">
    <path fill="#e8833a" d="M2 4h20v4H2z"/><path fill="#3b7dd8" d="M2 10h12v4H2zm14 0h6v4h-6zM2 16h7v4H2z"/></svg>`,
});

async function runInConsole(app: JupyterFrontEnd, title: string, folder: string, code: string): Promise<void> {
  await app.serviceManager.ready;
  const specs = app.serviceManager.kernelspecs.specs;
  const python = [specs?.kernelspecs[specs.default], ...Object.values(specs?.kernelspecs ?? {})].find(
    (spec) => spec?.language === "python",
  );
  const panel: ConsolePanel = await app.commands.execute("console:create", {
    name: title,
    basePath: folder,
    kernelPreference: { name: python?.name ?? "python3", shutdownOnDispose: true },
  });
  await panel.sessionContext.ready;
  await panel.sessionContext.session?.kernel?.info;
  panel.console.clear(); // IPython's banner
  await panel.console.inject(code);
}

function activate(
  app: JupyterFrontEnd,
  browsers: IFileBrowserFactory,
  lab: ILabShell | null,
  launcher: ILauncher | null,
) {
  if (!lab) return; // Notebook 7 has no room for a console beside its file browser
  const open = (path: string) => {
    const { contents } = app.serviceManager;
    const name = contents.localPath(path).split("/").pop() ?? "";
    return runInConsole(app, name, path.slice(0, -name.length).replace(/\/$/, ""), openFile(name));
  };
  app.docRegistry.addFileType({
    name: FILE_TYPE,
    displayName: "TensorFlow profile",
    extensions: [".xplane.pb", ".xplane.pb.gz"],
    fileFormat: "base64",
    icon,
  });
  app.docRegistry.addModelFactory(pathOnlyModel);
  app.docRegistry.addWidgetFactory(new HandOverFactory(FILE_TYPE, open));

  app.commands.addCommand(OPEN, {
    label: "Open with TensorFlow profiler",
    icon,
    execute: () =>
      Promise.all([...(browsers.tracker.currentWidget?.selectedItems() ?? [])].map((item) => open(item.path))),
  });
  app.contextMenu.addItem({ command: OPEN, selector: ".jp-DirListing-item", rank: 3 });

  app.commands.addCommand(EXAMPLE, {
    label: "TensorFlow profiler",
    caption: "Open an example profile",
    icon,
    execute: ({ cwd }) => runInConsole(app, "Example profile", String(cwd ?? ""), OPEN_EXAMPLE),
  });
  launcher?.add({ command: EXAMPLE, category: "Other" });
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: "tfprof-widgets-lab:plugin",
  description: "Opens TensorFlow profiles from the file browser.",
  autoStart: true,
  requires: [IFileBrowserFactory],
  optional: [ILabShell, ILauncher],
  activate,
};

export default plugin;
