// Runs last, once the sections' scripts have said what they follow.

all("[data-picker]").forEach(connectPicker);
all("[data-listing]").forEach(connectListing);
all("[data-download]").forEach(connectDownload);
connectPlots();
connectControls();
connectNavigation();
openAddress({ scroll: false });
fitPlots();
showSection(readAddress().section);
