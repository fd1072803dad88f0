// JupyterLab opens a file on double-click only through a document. This one loads nothing, and hands the path on.
import { ABCWidgetFactory, DocumentModel, type DocumentRegistry, DocumentWidget } from "@jupyterlab/docregistry";
import { Widget } from "@lumino/widgets";

type ModelFactory = DocumentRegistry.IModelFactory<DocumentModel>;

export const pathOnlyModel: ModelFactory = {
  name: "tfprof-path",
  contentType: "file",
  fileFormat: null, // so that the content is never fetched
  isDisposed: false,
  dispose() {},
  preferredLanguage: () => "",
  // Lab copies any other document into .ipynb_checkpoints, even one that is read-only.
  createNew: () => new DocumentModel({ collaborationEnabled: true }),
};

export class HandOverFactory extends ABCWidgetFactory<DocumentWidget> {
  constructor(
    fileType: string,
    private readonly open: (path: string) => Promise<unknown>,
  ) {
    const types = { fileTypes: [fileType], defaultFor: [fileType] };
    super({ name: "TensorFlow profiler", modelName: pathOnlyModel.name, readOnly: true, ...types });
  }

  protected createNewWidget(context: DocumentRegistry.Context): DocumentWidget {
    // Lab lists checkpoints for the tab's tooltip, and the server makes their folder to answer.
    context.listCheckpoints = () => Promise.resolve([]);
    const widget = new DocumentWidget({ content: new Widget(), context });
    void context.ready.then(() => this.open(context.path)).finally(() => widget.dispose());
    return widget;
  }
}
