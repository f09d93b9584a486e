// Listings that come in pages.

/** Every reply of `list({NextToken})`, from the first to the one that has no token. */
export async function everyPage(list) {
  const pages = [];
  do pages.push(await list({ NextToken: pages.at(-1)?.NextToken }));
  while (pages.at(-1).NextToken);
  return pages;
}
